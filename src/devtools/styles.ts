/** The panel's one stylesheet. Sizes are in pixels, since `rem` would follow the host page. */
export const STYLES = /* css */ `
:host { display: block; height: 100%; min-height: 0; }
* { box-sizing: border-box; }
h2, p, ul { margin: 0; padding: 0; }

.panel {
  all: initial;
  color-scheme: light dark;
  --back: light-dark(#ffffff, #17191d);
  --raised: light-dark(#f4f6f9, #21242a);
  --line: light-dark(#dfe3ea, #32363f);
  --text: light-dark(#1c2027, #e4e7ec);
  --dim: light-dark(#5b6472, #9ba4b2);
  --accent: light-dark(#1a5fd0, #8ab4f8);
  --good: light-dark(#14713d, #6fd39a);
  --bad: light-dark(#b8231c, #ff968e);
  --wait: light-dark(#855400, #f0c05a);
  --mono: 11.5px/18px ui-monospace, SFMono-Regular, Menlo, Consolas, "Liberation Mono", monospace;
  container-type: inline-size;
  display: flex; flex-direction: column; height: 100%; overflow: hidden;
  direction: ltr;
  background: var(--back); color: var(--text);
  font: 12px/18px Inter, system-ui, sans-serif;
}
code { font: var(--mono); }
svg { flex: none; fill: none; stroke: currentColor; stroke-width: 1.6; stroke-linecap: round; stroke-linejoin: round; }
h2 { font-size: 11px; font-weight: 600; color: var(--dim); }
button { font: inherit; color: inherit; background: none; border: 0; cursor: pointer; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: -2px; }
.dim { color: var(--dim); }
.clip { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.good { --tone: var(--good); }
.bad { --tone: var(--bad); }
.wait { --tone: var(--wait); }
.busy { --tone: var(--accent); }
.plain { --tone: var(--dim); }

.bar { display: flex; flex: none; align-items: center; gap: 6px; padding: 7px 10px; background: var(--raised); }
header.bar { border-bottom: 1px solid var(--line); }
.logo { width: 16px; color: var(--accent); }
.follow { display: flex; align-items: center; gap: 5px; margin-left: auto; color: var(--dim); }
.follow input { margin: 0; accent-color: var(--accent); }
.summary { flex-wrap: wrap; gap: 0 10px; padding-block: 4px; border-top: 1px solid var(--line); color: var(--dim); }
.summary > * + * { padding-left: 10px; border-left: 1px solid var(--line); }

.body { display: flex; flex: 1; min-height: 0; }
.detail { display: flex; flex: 1; flex-direction: column; min-width: 0; min-height: 0; }
.notice { display: grid; flex: 1; place-content: center; justify-items: center; gap: 4px; padding: 24px; text-align: center; }
.notice strong { font-size: 13px; }
.notice p { max-width: 320px; color: var(--dim); overflow-wrap: anywhere; }
.notice button, .sessions > button { padding: 4px 10px; color: var(--accent); }
.fault { padding: 6px 10px; color: var(--bad); border-bottom: 1px solid var(--line); }

.sessions { flex: none; width: 230px; overflow: auto; border-right: 1px solid var(--line); }
.sessions h2 { padding: 6px 10px 2px; }
.sessions ul { list-style: none; }
.sessions li button { display: grid; grid-template-columns: 1fr auto; gap: 0 10px; width: 100%; padding: 4px 10px; text-align: left; }
.sessions .title { grid-column: 1 / -1; }
.sessions time { text-align: right; font-variant-numeric: tabular-nums; }
.sessions li button:hover { background: var(--raised); }
.sessions li button[aria-current="true"] { background: color-mix(in srgb, var(--accent) 11%, var(--back)); box-shadow: inset 3px 0 var(--accent); }
.sessions [aria-current="true"] .title { font-weight: 600; }

.quotas { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 16px; padding: 8px 10px; border-bottom: 1px solid var(--line); }
.quota { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; }
.meter { width: 80px; height: 6px; overflow: hidden; border-radius: 3px; background: var(--line); }
.meter i { display: block; height: 100%; background: var(--good); }

.badge { display: inline-flex; align-items: center; gap: 3px; color: var(--tone); font-weight: 500; white-space: nowrap; }
.badge svg { width: 12px; }
@media (prefers-reduced-motion: no-preference) {
  .badge.busy svg { animation: spin 0.9s linear infinite; }
}
@keyframes spin { to { rotate: 1turn; } }

/* Reversed, a scroller rests at its end, so it keeps up with new rows until it is scrolled. */
.timeline { --right-columns: 210px; display: flex; flex: 1; flex-direction: column-reverse; overflow: auto; }
table { flex: none; width: 100%; margin-bottom: auto; border-spacing: 0; table-layout: fixed; font: inherit; color: inherit; }
th, td { padding: 4px 6px; border-bottom: 1px solid var(--line); font-weight: 400; text-align: left; vertical-align: top; }
td > .badge { display: flex; }
thead th { position: sticky; top: -1px; z-index: 1; background: var(--back); color: var(--dim); font-size: 11px; font-weight: 600; }
.step { width: 40px; padding-left: 10px; color: var(--dim); }
.verdict { width: 68px; }
.outcome { width: 90px; }
.time { width: 62px; padding-right: 10px; padding-left: 0; color: var(--dim); text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.turn { background: var(--raised); }
.turn th { padding-left: 10px; }
tr.bad, tr.wait { background: color-mix(in srgb, var(--tone) 7%, var(--back)); }
tr.bad .step, tr.wait .step { box-shadow: inset 3px 0 var(--tone); }
.line b { margin-right: 2px; font-weight: 600; }
.line span, .why { unicode-bidi: isolate; }
.call .line { font: var(--mono); }
.why { margin-top: 2px; overflow-wrap: anywhere; }
/* The cells to the right hold one line, so a reason may run on beneath them. */
td > .why { position: relative; margin-right: calc(-1 * var(--right-columns)); }
.why code { padding: 1px 5px; border-radius: 4px; background: color-mix(in srgb, currentColor 10%, transparent); }
tr.bad .why code, tr.wait .why code { color: var(--tone); }

@container (width < 820px) {
  .body { flex-direction: column; }
  .sessions { width: auto; max-height: min(132px, 25%); border-right: 0; border-bottom: 1px solid var(--line); }
  .sessions li button { grid-template-columns: 1fr minmax(0, 90px) 76px; }
  .sessions .title { grid-column: auto; }
}
@container (width < 480px) {
  .time { width: 0; padding: 0; overflow: hidden; }
  .outcome { width: 84px; }
  .timeline { --right-columns: 146px; }
}
`;
