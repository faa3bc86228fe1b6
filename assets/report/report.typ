// Every string comes from this JSON and is only ever shown, never evaluated.
#let report = json(bytes(sys.inputs.report))
#let summary = report.summary

#let ink = rgb("#1c2033")
#let muted = rgb("#5b6178")
#let rule = rgb("#dcdfe8")
#let wash = rgb("#f4f5f9")
#let accent = rgb("#4f46e5")
#let tones = (bad: rgb("#c22f36"), moderate: rgb("#b9500a"), faint: rgb("#857008"), clear: rgb("#0b7d67"), open: rgb("#a86a00"))

#set document(title: if report.marking != "" { "Holder’s copy: " } + report.title)
#set text(font: ("Liberation Sans", "Arial", "Helvetica", "DejaVu Sans"), size: 9.5pt, fill: ink, lang: "en")
#set par(leading: 0.62em, spacing: 0.95em)
#set page(
  paper: "a4",
  margin: (x: 20mm, top: 18mm, bottom: 21mm),
  header: if report.marking != "" {
    block(width: 100%, inset: 4pt, fill: tones.bad, align(center, text(8pt, white, weight: "bold", report.marking)))
  },
  footer: context text(7.5pt, muted)[
    MIA Dashboard · Run #report.run #h(1fr) Page #counter(page).display("1 of 1", both: true)
  ],
)
#show heading.where(level: 1): it => block(above: 22pt, below: 10pt, sticky: true, text(13pt, it.body))
#show heading.where(level: 2): it => block(above: 15pt, below: 8pt, sticky: true, text(10pt, it.body))
// A word that is wider than its column may break anywhere.
#show regex("[^\s]{66,}"): it => it.text.clusters().map(box).join()
// An interval is read as one figure.
#show regex("\\([0-9.]+–[0-9.]+%?\\)"): box

#let eyebrow(words, colour: muted) = text(7.5pt, colour, weight: "bold", tracking: 0.07em, upper(words))
#let part(words) = block(above: 1.7em, below: 0.8em, sticky: true, eyebrow(words, colour: accent))
#let caption(words) = block(above: 7pt, below: 12pt, text(8pt, muted, words))
#let aside(colour, body) = block(
  width: 100%, inset: (x: 11pt, y: 9pt), fill: colour.lighten(93%), stroke: (left: 2.5pt + colour), body,
)

#let facts(pairs, first: 42mm, strong: false) = table(
  columns: (first, 1fr),
  inset: (left: 0pt, right: 8pt, y: 0.42em),
  stroke: (_, y) => if y > 0 { (top: 0.4pt + rule) },
  ..pairs.map(((name, value)) => (if strong { text(0.95em, weight: "bold", name) } else { text(0.95em, muted, name) }, text(0.95em, value))).flatten()
    .map(table.cell.with(breakable: pairs.any(((_, value)) => value.len() > 1500 or value.split("\n").len() > 20))),
)

#let span(one, colour, width: 27mm) = box(width: width, height: 7pt, {
  let at(share) = width * calc.clamp(share, 0, 1)
  place(horizon, rect(width: width, height: 0.6pt, fill: rule))
  place(horizon, dx: at(one.low), rect(width: at(one.high) - at(one.low), height: 3.5pt, fill: colour.lighten(55%)))
  place(horizon, dx: at(one.guide), rect(width: 0.6pt, height: 9pt, fill: muted))
  place(horizon, dx: at(one.value) - 2.2pt, circle(radius: 2.2pt, fill: colour))
})

#let figures(one) = {
  let drawn = one.spans.len() > 0
  let beside(at) = if not drawn { () } else if one.spans.at(at) == none { ([],) } else {
    let own = one.spans.at(at)
    (span(own, if own.marked { tones.bad } else { accent }, width: if one.head.len() > 5 { 17mm } else { 27mm }),)
  }
  set text(8.3pt)
  let has-passages = "Contents" in one.head or "What it holds" in one.head
  block(breakable: one.rows.len() > 11 or has-passages, table(
    // Among many columns, one that only takes what is left would get no room at all.
    columns: one.prose.map(wraps => if one.head.len() > 6 { auto } else if wraps or (one.head.len() <= 3 and not has-passages) { 1fr } else { auto }) + if drawn { (auto,) },
    inset: (x, _) => (left: if x == 0 { 0pt } else { 6pt }, right: 3pt, y: 4.5pt),
    align: (_, y) => if y == 0 { bottom } else { top },
    stroke: (_, y) => (bottom: if y == 0 { 0.7pt + muted } else { 0.4pt + rule }),
    table.header(..(one.head + if drawn { (one.scale,) }).map(name => {
      // A long heading wraps, to leave the passages their room.
      let width = if "Contents" in one.head and name.len() > 16 { 24mm } else { auto }
      block(width: width, text(7.8pt, muted, weight: "bold", name))
    })),
    ..one.rows.enumerate().map(((at, row)) => row + beside(at)).flatten().map(table.cell.with(breakable: false)),
  ))
}

// Tables of the spec stay whole, and are dealt into columns of about the same length.
#let code(words) = {
  let parts = words.split("\n\n")
  let lines(part) = part.split("\n").map(line => calc.ceil(line.len() / 38)).sum() + 1
  let (total, done, piles) = (parts.map(lines).sum(), 0, ((), (), ()))
  for one in parts {
    piles.at(calc.min(2, calc.floor(3 * (done + lines(one) / 2) / total))).push(one)
    done += lines(one)
  }
  set text(6.5pt, font: "DejaVu Sans Mono")
  show regex("[^\s]{36,}"): it => it.text.clusters().map(box).join()
  block(fill: wash, inset: 9pt, radius: 3pt, breakable: total > 180, grid(
    columns: (1fr,) * 3, gutter: 9pt, ..piles.map(pile => pile.join("\n\n")),
  ))
}

#let shown(one) = if one.kind == "table" { figures(one) } else if one.kind == "facts" {
  block(breakable: one.facts.len() > 12 or one.facts.any(((_, value)) => value.len() > 400 or "\n" in value), facts(one.facts))
} else if one.kind == "points" {
  for (lead, rest) in one.points { par[#strong(lead) #rest] }
} else if one.kind == "plot" {
  block(breakable: false, {
    image(bytes(one.svg), format: "svg", width: 100%, alt: one.caption)
    caption(one.caption)
  })
} else if one.style == "heading" { heading(level: 2, one.text) } else if one.style == "caption" {
  caption(one.text)
} else if one.style == "caution" { block(sticky: true, aside(tones.open, one.text)) } else if one.style == "code" {
  code(one.text)
} else if one.style == "lead" { block(sticky: true, strong(one.text)) } else { par(one.text) }

#let gauge(figure, colour) = layout(size => {
  let at(share) = size.width * calc.clamp(share, 0, 1)
  let one = figure.span
  let mark(share, fill) = place(horizon, dx: at(share) - 0.6pt, rect(width: 1.2pt, height: 15pt, fill: fill))
  let key(fill, words) = [#box(baseline: 1pt, rect(width: 1.2pt, height: 7pt, fill: fill)) #words #h(8pt)]
  block(width: 100%, height: 9pt, fill: white, stroke: 0.4pt + colour.lighten(65%), below: 7pt, {
    place(rect(width: at(one.high), height: 9pt, fill: colour.lighten(70%)))
    place(rect(width: at(one.value), height: 9pt, fill: colour.lighten(25%)))
    mark(one.guide, ink)
    if figure.limit != none { mark(figure.limit, accent) }
  })
  text(7.5pt, muted)[
    #key(ink)[Guessing] #if figure.limit != none { key(accent)[Tolerance] } #h(1fr) 100%
  ]
})

#let front = {
  let colour = tones.at(summary.tone)
  eyebrow(report.kind, colour: accent)
  block(above: 9pt, below: 9pt, text(if report.title.len() > 60 { 1.55em } else { 2.2em }, weight: "bold", report.title))
  text(8.5pt, muted, report.byline)
  if summary.purpose != "" { par[#text(muted)[Purpose:] #summary.purpose] }

  block(above: 14pt, below: 7pt, width: 100%, inset: 14pt, fill: colour.lighten(93%), stroke: (left: 2.5pt + colour), grid(
    columns: (1fr, 46mm),
    gutter: 20pt,
    {
      eyebrow(summary.question, colour: colour)
      block(above: 8pt, below: 9pt, text(14pt, weight: "bold", summary.headline))
      summary.answer
      if summary.figure.span != none { block(above: 13pt, gauge(summary.figure, colour)) }
    },
    align(center + horizon, {
      block(below: 9pt, text(36pt, colour, weight: "bold", summary.figure.value))
      text(9pt, summary.figure.meaning)
    }),
  ))
  block(above: 7pt, stroke: (bottom: 0.7pt + muted), facts(summary.in_brief, first: 30mm, strong: true))
  block(above: 11pt, for (lead, rest) in summary.points { par(spacing: 0.8em)[#strong(lead) #rest] })
  part("What to do")
  enum(spacing: 0.75em, ..summary.steps)
  part("Warnings")
  if summary.warnings.len() == 0 { [None, besides any that is stated above.] } else {
    list(marker: text(tones.open, weight: "bold")[!], body-indent: 9pt, spacing: 0.85em, ..summary.warnings)
  }
  part("What was tested")
  block(above: 0pt, facts(summary.tested, first: 30mm))
}
#let small-print = block(stroke: (top: 0.4pt + rule), inset: (top: 8pt), text(8pt, muted, summary.small_print))

// Page one stands alone, so a crowded one is set smaller rather than run over.
#context {
  let (width, height) = (170mm, 256mm)
  let needed(size) = measure(block(width: width, text(size, front + small-print))).height
  let size = (11pt, 10pt, 9.5pt, 9pt, 8.5pt, 8pt, 7.5pt, 7pt).find(size => needed(size) <= height)
  text(if size == none { 6.5pt } else { size }, front)
  v(1fr)
  small-print
}
#pagebreak()

#let signatures = block(breakable: false, above: 8pt, grid(
  columns: (1.3fr, 1.3fr, 0.7fr),
  column-gutter: 14pt,
  ..for role in ("Reviewed by", "Approved by") {
    (role + " (name and role)", "Signature", "Date").map(name => {
      v(34pt)
      block(width: 100%, stroke: (top: 0.6pt + muted), inset: (top: 4pt), text(7.5pt, muted, name))
    })
  },
))

#for (at, section) in report.sections.enumerate(start: 1) {
  let last = at == report.sections.len()
  heading[#text(accent, str(at))#h(8pt)#section.title]
  for (place, one) in section.blocks.enumerate(start: 1) {
    // A table keeps its caption, and the signatures keep the words that they sign.
    let after = section.blocks.at(place, default: (:))
    let sticks = after.at("style", default: "") in ("caption", "code") or after.at("kind", default: "") in ("table", "plot")
    let short = one.at("rows", default: ()).len() <= 11 and one.at("text", default: "").len() < 1500
    if (sticks or last) and short and one.at("style", default: "body") == "body" and one.kind != "plot" {
      block(sticky: true, width: 100%, shown(one))
    } else { shown(one) }
  }
}
#signatures
