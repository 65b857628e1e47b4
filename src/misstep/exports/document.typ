// Draws a `Document` of document.py. Every text in `data` is a string, which typst never reads as markup.
#let data = json(bytes(sys.inputs.data))

#let ink = rgb("#1a1b21")
#let muted = rgb("#565965")
#let faint = rgb("#6f7280")
#let rule = 0.6pt + rgb("#e1e2e8")
#let tones = (
  good: (ink: rgb("#15703f"), soft: rgb("#e9f7ef"), solid: rgb("#3fa56e")),
  warn: (ink: rgb("#7d6000"), soft: rgb("#fdf7dc"), solid: rgb("#e3bb35")),
  orange: (ink: rgb("#a8470a"), soft: rgb("#fff0e3"), solid: rgb("#ef8a3c")),
  bad: (ink: rgb("#b9232f"), soft: rgb("#fdeeef"), solid: rgb("#e0424d")),
  accent: (ink: rgb("#4a4fd0"), soft: rgb("#eeeffd"), solid: rgb("#4f55d8")),
  plain: (ink: muted, soft: rgb("#f3f3f6"), solid: rgb("#c4c6d1")),
)
#let sans = (
  "Inter", "Helvetica Neue", "Segoe UI", "Liberation Sans", "Arial", "Noto Sans", "DejaVu Sans",
  "Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei",
)
#let mono = ("DejaVu Sans Mono", ..sans)

// A long word gets places to break. Scripts that are written without spaces have their own.
#let long-word = regex("[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{24,}")
#let right-to-left = regex("^[^\p{L}]*[\p{Arabic}\p{Hebrew}]")
#let words(string) = string.replace(long-word, found => found.text.clusters().chunks(4).map(array.join).join("\u{200b}"))
#let prose(string) = block(width: 100%, {
  set text(dir: rtl) if right-to-left in string
  par(words(string))
})
#let short(string, most) = {
  let letters = string.replace("\n", " ").clusters()
  letters.slice(0, calc.min(most, letters.len())).join(default: "") + if letters.len() > most { "…" }
}
// A block stays on one page unless it is tall, since what does not fit an unbreakable block is lost.
#let together(body, ..style) = layout(room => block(
  width: 100%, breakable: measure(body, width: room.width).height > 300pt, ..style, body,
))
#let small(body) = text(size: 8pt, fill: faint, body)
#let tag(one) = box(
  fill: tones.at(one.tone).soft, radius: 3pt, inset: (x: 4.5pt), outset: (y: 3pt),
  text(size: 8pt, weight: "medium", fill: tones.at(one.tone).ink, one.text),
)
#let logo = box(width: 11pt, height: 11pt, radius: 2.75pt, fill: rgb("#2b2d36"), baseline: 2.7pt, {
  let pen = (paint: white, thickness: 1.1pt, cap: "round", join: "round")
  place(top + left, curve(
    stroke: pen,
    curve.move((2.2pt, 3.3pt)), curve.line((4.4pt, 3.3pt)), curve.line((4.4pt, 5.5pt)), curve.line((6.6pt, 5.5pt)),
  ))
  place(top + left, dx: 6.8pt, dy: 6.7pt, circle(radius: 1.1pt, fill: rgb("#ff6b6b")))
})

#let headline(it) = {
  let tone = tones.at(it.tone)
  block(width: 100%, radius: 7pt, stroke: rule, clip: true, breakable: false, grid(
    columns: (118pt, 1fr), inset: 15pt, align: (center + horizon, start + horizon), fill: (tone.soft, none),
    stack(spacing: 9pt, text(size: if it.figure.len() > 3 { 27pt } else { 42pt }, weight: "bold", fill: tone.ink, it.figure), text(size: 8.5pt, fill: tone.ink, it.unit)),
    stack(spacing: 9pt, text(size: 12pt, weight: "bold", fill: tone.ink, it.verdict), prose(it.text)),
  ))
}

#let figures(it) = block(width: 100%, radius: 7pt, stroke: rule, breakable: false, grid(
  columns: it.items.map(_ => 1fr), inset: 11pt, stroke: (x, _) => if x > 0 { (left: rule) },
  ..it.items.map(one => stack(
    spacing: 7pt,
    text(size: 8.5pt, fill: muted, one.label),
    text(size: 17pt, weight: "bold", one.value),
    text(size: 8pt, fill: tones.at(one.tone).ink, words(one.note)),
  )),
))

#let section(it) = block(above: 22pt, below: 10pt, sticky: true, {
  heading(it.text)
  if it.note != "" { block(above: 7pt, text(size: 8.5pt, fill: faint, words(it.note))) }
})

#let note(it) = block(width: 100%, fill: tones.at(it.tone).soft, radius: 5pt, inset: (x: 11pt, y: 9pt), prose(it.text))

#let points(it) = together(
  fill: tones.warn.soft, radius: 5pt, inset: 11pt,
  list(spacing: 8pt, marker: text(fill: tones.warn.ink)[•], ..it.items.map(words)),
)

#let excerpt(it, tone) = block(above: 12pt, together({
  set block(width: 100%, spacing: 6pt)
  if it.source != "" { block(small(words(it.source))) }
  if it.remark != "" { prose(it.remark) }
  if it.text != "" {
    block(above: 7pt, below: 3pt, fill: tone.soft, stroke: (left: 2pt + tone.solid), inset: (x: 9pt, y: 7pt), prose(it.text))
  }
  for other in it.beside {
    block(spacing: 3pt, stroke: (left: 2pt + tones.plain.solid), inset: (x: 9pt, y: 4pt), text(size: 8.5pt, fill: muted, prose(short(other, 240))))
  }
}))

#let advice(number, it) = block(above: 9pt, breakable: false, grid(
  columns: (14pt, 1fr, auto), column-gutter: (0pt, 10pt), row-gutter: 6pt,
  text(fill: faint, str(number) + "."), strong(words(it.action)), tag((text: it.kind, tone: "accent")),
  [], grid.cell(colspan: 2, text(size: 8.5pt, fill: muted, prose(it.reason))),
))

#let card(it) = together(radius: 7pt, stroke: rule, inset: 13pt, {
  block(sticky: true, grid(
    columns: (1fr, auto), column-gutter: 10pt,
    text(size: 10.5pt, weight: "bold", words(it.title)), it.tags.map(tag).join(h(4pt)),
  ))
  if it.text != "" { block(above: 8pt, sticky: true, text(size: 8.5pt, fill: faint, prose(it.text))) }
  for one in it.excerpts { excerpt(one, tones.at(it.tone)) }
  if it.advice.len() > 0 {
    block(above: 14pt, below: 0pt, sticky: true, small(strong("What to do, lowest effort first")))
    for (index, one) in it.advice.enumerate() { advice(index + 1, one) }
  }
})

#let listing(it) = {
  set text(size: 8.5pt)
  set table.cell(breakable: false)
  table(
    columns: range(it.headings.len()).map(index => if index in it.wide { 1fr } else { auto }),
    align: it.headings.map(one => if one.starts-with(">") { right } else { left }),
    inset: (x: 7pt, y: 7pt), stroke: (_, _) => (bottom: rule), fill: (_, y) => if y == 0 { tones.plain.soft },
    table.header(..it.headings.map(one => text(size: 8pt, fill: muted, one.trim(">")))),
    ..it.rows.flatten().map(cell => if type(cell) == str { words(cell) } else { tag(cell) }),
  )
}

#let bars(it) = {
  let most = calc.max(0.01, ..it.items.map(one => if one.share == none { 0 } else { one.share }))
  block(width: 100%, radius: 7pt, stroke: rule, inset: 13pt, breakable: false, grid(
    columns: it.items.map(_ => 1fr), align: center + bottom, row-gutter: 6pt,
    stroke: (_, y) => if y == 0 { (bottom: rule) },
    ..it.items.map(one => stack(
      spacing: 5pt,
      text(size: 8.5pt, weight: "bold", one.value),
      rect(width: 28pt, height: if one.share == none { 0pt } else { 52pt * one.share / most }, radius: (top: 2pt), fill: tones.bad.solid),
    )),
    ..it.items.map(one => text(size: 8.5pt, one.label)),
    ..it.items.map(one => small(one.note)),
  ))
}

#let said(it) = {
  if not it.is_call { return prose(it.text) }
  set text(font: mono, size: 7.5pt)
  prose(it.text)
  if it.result != "" { block(above: 5pt, text(fill: faint, prose("→ " + it.result))) }
}

#let dialogue(it) = block(above: 13pt, together({
  block(below: 5pt, sticky: true, grid(
    columns: (auto, 1fr), column-gutter: 8pt, align: horizon, small(it.title), line(length: 100%, stroke: rule),
  ))
  set text(size: 9pt)
  set grid.cell(breakable: false)
  block(above: 0pt, grid(
    columns: (46pt, 1fr), inset: (x: 6pt, y: 4.5pt),
    fill: (_, y) => if it.lines.at(y).flagged { tones.bad.soft },
    ..it.lines.map(one => (text(size: 8pt, weight: "bold", fill: if one.is_call { faint } else { ink }, one.speaker), said(one))).flatten(),
  ))
}))

#let drawings = (
  Headline: headline, Figures: figures, Heading: section, Note: note, Points: points,
  Card: card, Table: listing, Bars: bars, Dialogue: dialogue,
)

#set document(title: data.kind + ": " + data.title, author: "Misstep")
#set text(font: sans, size: 9.5pt, fill: ink, hyphenate: false)
#set par(leading: 0.62em)
#set block(spacing: 10pt)
#show heading: set text(size: 12.5pt)
#set page(
  paper: "a4",
  margin: (x: 52pt, top: 74pt, bottom: 62pt),
  header: context grid(
    columns: (auto, 1fr), align: (left + horizon, right + horizon),
    [#logo #h(2pt) #text(size: 9pt, weight: "bold")[Misstep]],
    small(data.kind + if here().page() > 1 { " · " + short(data.title, 36) }),
  ),
  footer: context small[Made #data.made_at #h(1fr) Page #here().page() of #counter(page).final().first()],
)

#block(below: 11pt, text(size: if data.title.len() > 60 { 13pt } else { 19pt }, weight: "bold", words(data.title)))
#block(below: 16pt, text(fill: muted, data.facts.map(words).join([#h(4pt) · #h(4pt)])))
#for one in data.blocks { drawings.at(one.type)(one) }
