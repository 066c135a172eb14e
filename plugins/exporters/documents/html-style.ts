// The page's one style sheet. It names no font or image that would have to be fetched.
export const STYLE = `
:root {
  --page: #fbfaf7; --card: #fff; --well: #f4f2ec; --rule: #e3dfd5; --ink: #23211d; --muted: #6b665c;
  --accent: #9a4a12; --glow: #fdf0d9; --user: #eaf0f7; --user-ink: #245a92;
  --good: #1c7139; --good-well: #e4f4e7; --bad: #b3261e; --bad-well: #fcebe9;
  --keyword: #8b36a8; --string: #1c7139; --number: #9a4a12; --name: #245a92; --type: #0d6b72;
  --sans: system-ui, -apple-system, "Segoe UI", Roboto, "Liberation Sans", sans-serif;
  --serif: "Iowan Old Style", Charter, "Palatino Linotype", Georgia, serif;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #161618; --card: #1d1d20; --well: #242428; --rule: #34343a; --ink: #e6e3dc; --muted: #a09c94;
    --accent: #eba966; --glow: #372b1a; --user: #1d2735; --user-ink: #8fbcf0;
    --good: #7fd196; --good-well: #182e20; --bad: #f5948b; --bad-well: #3a1e1e;
    --keyword: #d3a2f0; --string: #9bd4a0; --number: #eba966; --name: #8fbcf0; --type: #74cdd1;
  }
}

* { box-sizing: border-box; }
html { scroll-padding-top: 4.25rem; -webkit-text-size-adjust: 100%; text-size-adjust: 100%; }
body { margin: 0; background: var(--page); color: var(--ink); font: 1rem/1.6 var(--sans); overflow-wrap: anywhere; }
main { max-width: 52rem; margin: 0 auto; padding: 0 1.25rem; }
a { color: var(--accent); text-underline-offset: .15em; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: -2px; }
h1, p, li, td, th, dd, .plain, summary span { unicode-bidi: plaintext; }
b, code { unicode-bidi: isolate; }
.control { padding: 0 .15em; border-radius: 3px; background: var(--bad-well); color: var(--bad); font: .85em var(--mono); }
.absent { margin: 0; color: var(--muted); font-style: italic; }

nav {
  position: sticky; top: 0; z-index: 1; display: flex; align-items: baseline; gap: 1.5rem;
  padding: .6rem max(1.25rem, 50% - 24.75rem); border-bottom: 1px solid var(--rule); background: var(--page);
  font-size: .875rem; white-space: nowrap;
}
nav a { color: var(--muted); text-decoration: none; }
nav a:hover { color: var(--accent); }
nav .brand { margin-right: auto; color: var(--accent); font: 700 1.15rem/1.6 var(--serif); }

.cover { padding-top: 3rem; }
h1 { margin: 0; font: 700 2.25rem/1.2 var(--serif); letter-spacing: -.01em; }
.cover > p { margin: .5rem 0 1.5rem; color: var(--muted); }
.seal { overflow: hidden; border: 1px solid var(--rule); border-radius: 10px; background: var(--card); font-size: .8125rem; }
.seal dl { padding: .75rem 1rem; }
.seal p { margin: 0; padding: .45rem 1rem; background: var(--good-well); color: var(--good); }
.seal p::before { content: "✓ "; }
.seal dd { user-select: all; }
dl { display: grid; grid-template-columns: fit-content(30%) minmax(0, 1fr); gap: .25rem 1rem; margin: 0; align-items: baseline; }
dt { color: var(--muted); font-size: .8125rem; }
dd { margin: 0; font: .8125rem/1.55 var(--mono); white-space: pre-wrap; tab-size: 4; }
section { margin-top: 3.5rem; }
h2 { margin: 0; font: 700 1.5rem/1.3 var(--serif); }
.lead { margin: .35rem 0 1.25rem; color: var(--muted); font-size: .9375rem; }
.colophon { margin-top: 4rem; padding: 1.25rem 0 3rem; border-top: 1px solid var(--rule); color: var(--muted); font-size: .8125rem; }
.colophon code { white-space: nowrap; }

figure { margin: .6rem 0 0; }
.card figure { margin: 0 .75rem .75rem; }
figure img { display: block; max-width: 100%; height: auto; border: 1px solid var(--rule); border-radius: 6px; background: #fff; }

.day { display: flex; align-items: center; gap: 1rem; margin: 1.25rem 0 0; padding-bottom: .25rem; color: var(--muted); font-size: .75rem; font-weight: 600; letter-spacing: .06em; text-transform: uppercase; }
.day::after { content: ""; flex: 1; border-top: 1px solid var(--rule); }
article { margin: .5rem 0; padding: .7rem 1rem .8rem; overflow: clip; border-radius: 10px; }
article.user { margin: 1rem 0 .75rem; background: var(--user); }
article.note, article.work { border: 1px dashed var(--rule); }
article > header, .part > header, .line > header { margin-bottom: .2rem; color: var(--muted); font-size: .78rem; }
header b { margin-right: .35rem; color: var(--ink); font-weight: 650; }
.user > header b { color: var(--user-ink); }
.talk > header b { color: var(--accent); }
article > header a, .part > header a { float: right; margin-left: .75rem; color: inherit; text-decoration: none; }
header a:hover { color: var(--accent); text-decoration: underline; }
@media (hover: hover) { :not(:hover, :target) > header > .leaf:not(:focus) { opacity: 0; } }
.plain { white-space: pre-wrap; tab-size: 4; }
article:target, .part:target, .line:target { background: var(--glow); box-shadow: inset 3px 0 var(--accent); }

.prose > :first-child, blockquote > :first-child { margin-top: 0; }
.prose > :last-child, blockquote > :last-child { margin-bottom: 0; }
.prose :is(p, ul, ol, pre, blockquote, .table) { margin-block: .7rem; }
.prose :is(ul, ol) { padding-left: 1.5rem; }
.prose li > ul, .prose li > ol { margin-block: .15rem; }
.prose :is(h3, h4, h5, h6) { margin: 1.2rem 0 .4rem; font-size: 1rem; line-height: 1.35; }
.prose h3 { font-size: 1.2rem; }
.prose h4 { font-size: 1.1rem; }
.prose > :is(h3, h4, h5, h6, p, ul, ol, pre, blockquote, .table):first-child { margin-top: 0; }
.prose pre { border: 1px solid var(--rule); border-radius: 8px; background: var(--card); }
blockquote { margin-inline: 0; padding-left: 1rem; border-left: 3px solid var(--rule); color: var(--muted); }
hr { margin: 1.2rem 0; border: 0; border-top: 1px solid var(--rule); }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-size: .9rem; overflow-wrap: normal; }
th, td { padding: .35rem 1.25rem .35rem 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
th { border-bottom-color: var(--muted); }
.center { text-align: center; }
.right { text-align: right; }

code { padding: .1em .3em; border-radius: 4px; background: var(--well); font: .86em var(--mono); }
pre { margin: 0; padding: .7rem .9rem; overflow-x: auto; font: .8125rem/1.55 var(--mono); tab-size: 4; }
pre code { padding: 0; background: none; font: inherit; }
pre.diff { padding: .4rem 0; }
.diff code { display: block; width: max-content; min-width: 100%; }
.diff code > * { display: block; padding: 0 .9rem; text-decoration: none; }
.diff .place { color: var(--muted); }
.diff ins { background: var(--good-well); color: var(--good); }
.diff del { background: var(--bad-well); color: var(--bad); }
.hljs-keyword, .hljs-doctag, .hljs-selector-tag { color: var(--keyword); }
.hljs-string, .hljs-regexp { color: var(--string); }
.hljs-number, .hljs-literal, .hljs-symbol, .hljs-bullet { color: var(--number); }
.hljs-title, .hljs-name, .hljs-section, .hljs-attr, .hljs-attribute, .hljs-selector-class { color: var(--name); }
.hljs-built_in, .hljs-type, .hljs-variable { color: var(--type); }
.hljs-comment, .hljs-meta, .hljs-quote { color: var(--muted); }
.hljs-subst { color: var(--ink); }

summary { display: flex; align-items: baseline; gap: .6rem; padding: .35rem .9rem; cursor: pointer; list-style: none; }
summary::-webkit-details-marker { display: none; }
summary:hover { background: var(--well); }
summary > span { flex: 1; min-width: 0; overflow: hidden; color: var(--muted); text-overflow: ellipsis; white-space: nowrap; }
summary small { flex: none; color: var(--muted); font-size: .75rem; }
summary::after { content: ""; flex: none; align-self: center; width: .4rem; height: .4rem; border: solid var(--muted); border-width: 0 1.5px 1.5px 0; rotate: -45deg; }
[open] > summary::after { rotate: 45deg; }
.long > summary { padding: 0; background: none; }
.long > summary > span { color: inherit; }
.long[open] > summary > span { visibility: hidden; }

.card { margin: .3rem 0; overflow: clip; border: 1px solid var(--rule); border-radius: 8px; background: var(--card); }
.card summary { font: .8125rem/1.6 var(--mono); }
.card summary small { font-family: var(--sans); }
.card summary b::before { content: "○"; margin-right: .6rem; color: var(--muted); }
.good summary b::before { content: "✓"; color: var(--good); }
.bad summary b::before { content: "✗"; color: var(--bad); }
.bad summary small, summary del { color: var(--bad); text-decoration: none; }
summary ins { color: var(--good); text-decoration: none; }
.part { padding: .5rem .9rem .6rem; border-top: 1px solid var(--rule); scroll-margin-top: 2.25rem; }
.part :is(pre, dl) { max-height: 32rem; padding: 0; overflow: auto; white-space: pre-wrap; }
.change > summary { padding-block: .15rem; border-top: 1px solid var(--rule); background: var(--well); font: .75rem/1.6 var(--sans); }

.level { margin: .4rem 0; overflow: clip; border: 1px solid var(--rule); border-radius: 10px; background: var(--card); }
.level > summary { padding: .55rem 1rem; font-size: .9rem; }
.level > summary b { min-width: 4.25rem; }
.line { padding: .65rem 1rem .75rem; border-top: 1px solid var(--rule); }
.line b { font-family: var(--mono); }
.line > header > a { color: inherit; text-decoration-color: var(--rule); }
.line p { margin: 0; font-size: .9rem; line-height: 1.5; white-space: pre-wrap; }
.line footer { display: flex; flex-wrap: wrap; gap: .4rem; margin-top: .5rem; }
.line footer a { padding: .1rem .6rem; border-radius: 1rem; background: var(--well); font: .75rem/1.7 var(--mono); text-decoration: none; }
.line footer a:hover { background: var(--accent); color: var(--page); }

.volume { contain: content; border-top: 1px solid var(--rule); }
#conversation > h2 + .volume { margin-top: 1rem; }
#conversation > .volume[open] { padding-bottom: 1.5rem; }
.volume > summary { padding: .5rem 1rem; font-size: .8125rem; }
.volume > summary b { min-width: 6.5rem; font-family: var(--mono); }
.volume[open] > summary { background: var(--well); }

@media (max-width: 36rem) {
  .volume > summary > span { visibility: hidden; }
  body { font-size: .9375rem; }
  main { padding: 0 .75rem; }
  nav { gap: 1rem; padding-inline: .75rem; }
  h1 { font-size: 1.75rem; }
  .cover { padding-top: 1.75rem; }
  article, .line { padding-inline: .75rem; }
}
@media print {
  nav { display: none; }
  .volume::details-content { content-visibility: visible; }
  pre, .diff code { width: auto; white-space: pre-wrap; }
  .part :is(pre, dl) { max-height: none; }
}
`;
