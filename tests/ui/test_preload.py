from mia_engine.ui.preload import plotly_file


def test_streamlit_keeps_its_script_for_charts_where_we_look():
    assert plotly_file().endswith(".js")
