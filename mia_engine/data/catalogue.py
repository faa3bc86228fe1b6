"""The datasets that can be audited by name."""

from mia_engine.data.dataset import Dataset, Download, ImageFormat

_UCI = "https://archive.ics.uci.edu/static/public"
_MNIST = "https://ossci-datasets.s3.amazonaws.com/mnist"
_FASHION = "https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion"
_YEOM = "https://raw.githubusercontent.com/samuel-yeom/ml-privacy-csf18/master/data"
_WIKITEXT = (
    "https://raw.githubusercontent.com/pytorch/examples/"
    "77f55b912142e11fcfdf5b530231fb9c52f181e8/word_language_model/data/wikitext-2"
)
_CIFAR = "https://www.cs.toronto.edu/~kriz"
_CIFAR_CREDIT = "Alex Krizhevsky, Vinod Nair and Geoffrey Hinton (2009)."

_ENTRIES = (
    Dataset(
        "digits",
        "Handwritten digits",
        "8×8 images of the digits 0 to 9.",
        "E. Alpaydin and C. Kaynak, through scikit-learn.",
        size=1797,
        columns=64,
        classes=10,
        image=ImageFormat((8, 8, 1), 16),
    ),
    Dataset(
        "breast-cancer",
        "Breast cancer",
        "Measurements of patients' tumours, benign or malignant.",
        "W. H. Wolberg, W. N. Street and O. L. Mangasarian, through scikit-learn.",
        size=569,
        columns=30,
        classes=2,
    ),
    Dataset(
        "anes96",
        "US voters, 1996",
        "Voters' age, income, education and views, and how they meant to vote.",
        "The American National Election Studies, through statsmodels. Public domain.",
        size=944,
        columns=9,
        classes=2,
    ),
    Dataset(
        "adult",
        "Adult census income",
        "People in the 1994 US census, and whether each earned over $50,000.",
        "Barry Becker and Ronny Kohavi (1996), UCI Machine Learning Repository.",
        size=48_842,
        columns=14,
        classes=2,
        default_records=4000,
        downloads=(
            Download(
                f"{_UCI}/2/adult.zip",
                members={
                    "adult.data": "5b00264637dbfec36bdeaab5676b0b30"
                    "9ff9eb788d63554ca0a249491c86603d",
                    "adult.test": "a2a9044bc167a35b2361efbabec64e89"
                    "d69ce82d9790d2980119aac5fd7e9c05",
                },
            ),
        ),
        megabytes=6,
    ),
    Dataset(
        "german-credit",
        "German credit",
        "Loan applicants, rated as good or bad risks.",
        "Hans Hofmann (1994), UCI Machine Learning Repository.",
        size=1000,
        columns=20,
        classes=2,
        downloads=(
            Download(
                f"{_UCI}/144/statlog+german+credit+data.zip",
                members={
                    "german.data": "b21f3d81db8071257d5ff1deaeba1fd4"
                    "303b62712e6fcc9715c7a86202cb5871"
                },
            ),
        ),
        megabytes=0.1,
    ),
    Dataset(
        "location",
        "Location check-ins",
        "The kinds of place that people in Bangkok visited, in 30 clusters.",
        "Shokri, Stronati, Song and Shmatikov (2017), from Dingqi Yang et al.'s check-ins.",
        size=5010,
        columns=446,
        classes=30,
        downloads=(
            Download(
                "https://github.com/privacytrustlab/datasets/raw/master/dataset_location.tgz",
                "927203f85a868f8ee17a0ded1dc61699efe602167beabe34fbf45b4b1de94b33",
            ),
        ),
        megabytes=0.3,
    ),
    Dataset(
        "diabetes",
        "Diabetes",
        "Patients' measurements, and how far the disease had gone a year later.",
        "Efron, Hastie, Johnstone and Tibshirani (2004), through scikit-learn.",
        size=442,
        columns=10,
        classes=0,
    ),
    Dataset(
        "iwpc",
        "Warfarin doses",
        "Patients' build and genes, and the dose of warfarin that each needed.",
        "The International Warfarin Pharmacogenetics Consortium (2009), as Yeom et al. cleaned it.",
        size=4819,
        columns=8,
        classes=0,
        downloads=(
            Download(
                f"{_YEOM}/iwpc-scaled.csv",
                "fc81402548298d703a92c63d84c8d2e2da266af7ccda35025d35f431934977f3",
            ),
        ),
        megabytes=0.2,
    ),
    Dataset(
        "eyedata",
        "Gene expression",
        "200 gene probes in the eyes of only 120 rats, and the expression of one more gene.",
        "Scheetz et al. (2006), as selected in the R package flare.",
        size=120,
        columns=200,
        classes=0,
        downloads=(
            Download(
                f"{_YEOM}/eyedata.csv",
                "0f3dcb2ee9fd4012548f689c0b1bd6375f772e3ad8f34db7a809cdcc97f536ff",
            ),
        ),
        megabytes=0.3,
    ),
    Dataset(
        "mnist",
        "MNIST",
        "28×28 images of handwritten digits.",
        "Yann LeCun, Corinna Cortes and Christopher Burges.",
        size=60_000,
        columns=784,
        classes=10,
        default_records=4000,
        image=ImageFormat((28, 28, 1)),
        downloads=(
            Download(
                f"{_MNIST}/train-images-idx3-ubyte.gz", "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873"
            ),
            Download(
                f"{_MNIST}/train-labels-idx1-ubyte.gz", "md5:d53e105ee54ea40749a09fcbcd1e9432"
            ),
        ),
        megabytes=10,
    ),
    Dataset(
        "fashion-mnist",
        "Fashion-MNIST",
        "28×28 images of clothes.",
        "Xiao, Rasul and Vollgraf (2017), Zalando Research.",
        size=60_000,
        columns=784,
        classes=10,
        default_records=4000,
        image=ImageFormat((28, 28, 1)),
        downloads=(
            Download(
                f"{_FASHION}/train-images-idx3-ubyte.gz", "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d"
            ),
            Download(
                f"{_FASHION}/train-labels-idx1-ubyte.gz", "md5:25c81989df183df01b3e8a0aad5dffbe"
            ),
        ),
        megabytes=26,
        system_folder="/usr/share/datasets/fashion-mnist",
    ),
    Dataset(
        "cifar-10",
        "CIFAR-10",
        "32×32 colour photographs of 10 kinds of thing.",
        _CIFAR_CREDIT,
        size=50_000,
        columns=3072,
        classes=10,
        default_records=4000,
        image=ImageFormat((32, 32, 3)),
        downloads=(
            Download(f"{_CIFAR}/cifar-10-binary.tar.gz", "md5:c32a1d4ab5d03f1284b67883e8d87530"),
        ),
        megabytes=170,
        repacked="cifar10-subset.npz",
    ),
    Dataset(
        "cifar-100",
        "CIFAR-100",
        "32×32 colour photographs of 100 kinds of thing.",
        _CIFAR_CREDIT,
        size=50_000,
        columns=3072,
        classes=100,
        default_records=4000,
        image=ImageFormat((32, 32, 3)),
        downloads=(
            Download(f"{_CIFAR}/cifar-100-binary.tar.gz", "md5:03b5dce01913d631647c71ecec9e9cb8"),
        ),
        megabytes=169,
        repacked="cifar100-test.npz",
    ),
    Dataset(
        "sst-2",
        "Sentiment (SST-2)",
        "Sentences from film reviews, positive or negative.",
        "Socher et al. (2013), labelled by Mechanical Turk workers; GLUE's two-class form.",
        # Of 68,221 rows, these are no piece or repeat of another.
        size=7754,
        columns=1,
        classes=2,
        default_records=2000,
        text=True,
        read_official="sst_2_official",
        downloads=(
            Download(
                "https://dl.fbaipublicfiles.com/glue/data/SST-2.zip",
                members={
                    "train.tsv": "48eac26399f8456935f81dd9e3a745c1430adb6c62e233ccfe22db4a0d15d1d1",
                    "dev.tsv": "54a9c12c77e402fc14d6a66a506f24d999f596b0176eb777c972cccc2f9cc4b0",
                },
            ),
        ),
        megabytes=7,
    ),
    Dataset(
        "cola",
        "Grammar (CoLA)",
        "English sentences that linguists judged acceptable or not.",
        "Warstadt, Singh and Bowman (2019), from the judgements in 23 linguistics publications.",
        size=9078,
        columns=1,
        classes=2,
        default_records=2000,
        text=True,
        read_official="cola_official",
        downloads=(
            Download(
                "https://nyu-mll.github.io/CoLA/cola_public_1.1.zip",
                members={
                    "in_domain_train.tsv": "f320a10f92d3bce6b29152fde322a362"
                    "eac39238e50d8de0c8815457fdf4fc12",
                    "in_domain_dev.tsv": "77176f6a03faa5a1c4f23c69971fc1bf"
                    "f565931112fb65af47b2d6e24b7f42f7",
                },
            ),
        ),
        megabytes=0.3,
    ),
    Dataset(
        "rotten-tomatoes",
        "Film reviews",
        "Snippets of film reviews, positive or negative.",
        "Bo Pang and Lillian Lee (2005).",
        size=10_662,
        columns=1,
        classes=2,
        default_records=2000,
        text=True,
        downloads=(
            Download(
                "https://www.cs.cornell.edu/people/pabo/movie-review-data/rt-polaritydata.tar.gz",
                members={
                    "rt-polarity.neg": "4af43bf489620b498a0852c5a8c6a535"
                    "155dec7985fdfea782b8f7756b957ccc",
                    "rt-polarity.pos": "d79ef14009bbf87cd6be21f91c3ea1a3"
                    "cbcb73b34dfb4231aef7bbcd7677abc4",
                },
            ),
        ),
        megabytes=0.5,
    ),
    Dataset(
        "wikitext-2",
        "Wikipedia paragraphs",
        "Paragraphs of 64 words or more, with no label. data.person=article keeps articles whole.",
        "Wikipedia's editors; collected by Merity, Xiong, Bradbury and Socher (2016). CC BY-SA.",
        size=2829,
        columns=1,
        classes=0,
        default_records=600,
        text=True,
        tokens=190,
        unlabelled=True,
        person="article",
        downloads=(
            Download(
                f"{_WIKITEXT}/test.txt",
                "d790b833ef8cf03a90db7bf1271b7520b83c45ce07ba3c1a9699df81e239eca0",
            ),
            Download(
                f"{_WIKITEXT}/valid.txt",
                "f0737ed31fc1329026e95cb8b98e19c2a182c39c240ab909dc31abf2f8af58e8",
            ),
        ),
        megabytes=2.4,
    ),
)

DATASETS = {dataset.name: dataset for dataset in _ENTRIES}
