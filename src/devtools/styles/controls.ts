/** What every part of the panel shares. A tone class (`good`, `bad`, ...) colours a control. */
export const CONTROLS = /* css */ `
.button { display: inline-flex; flex: none; align-items: center; justify-content: center; gap: 5px; height: 24px; padding: 0 9px; border: 1px solid var(--edge); border-radius: 5px; background: var(--back); font-weight: 500; white-space: nowrap; cursor: pointer; }
.button:hover:not(:disabled) { background: var(--hover); }
.button svg { width: 14px; }
.button.quiet { padding: 0 6px; border-color: transparent; background: none; }
.button.icon { width: 24px; padding: 0; color: var(--dim); }
.button.danger { color: var(--bad); }
.button[aria-pressed="true"] { background: var(--chosen); color: var(--accent); }
.button.primary, .button.primary:hover:not(:disabled) { border-color: var(--accent); background: var(--accent); color: var(--back); outline-offset: 1px; }
.link { color: var(--accent); text-align: left; text-decoration: underline; text-underline-offset: 2px; }
.field { min-width: 0; min-height: 24px; padding: 2px 7px; border: 1px solid var(--edge); border-radius: 5px; background: var(--back); outline-offset: -1px; }
.field::placeholder { color: var(--dim); }
input.field { text-overflow: ellipsis; }
.field:placeholder-shown::-webkit-search-cancel-button { display: none; }
select.field { padding: 0 2px; }
textarea.field { font: var(--mono); resize: vertical; }

.bar { display: flex; flex: none; align-items: center; gap: 6px; min-height: 32px; padding: 3px 8px; border-bottom: 1px solid var(--line); background: var(--raised); }
.tabs { display: flex; align-self: stretch; }
.tabs button { padding: 0 10px; color: var(--dim); font-weight: 500; white-space: nowrap; }
.tabs button:hover { background: var(--hover); }
.tabs [aria-selected="true"] { color: var(--text); box-shadow: inset 0 -2px var(--accent); }

.badge { display: inline-flex; align-items: center; gap: 3px; color: var(--tone); font-weight: 500; white-space: nowrap; }
.badge svg { width: 12px; }
.chip { padding: 1px 5px; border-radius: 4px; background: color-mix(in srgb, currentColor 9%, transparent); color: var(--tone, var(--dim)); font: var(--mono); white-space: nowrap; }
@media (prefers-reduced-motion: no-preference) {
  .badge.busy svg { animation: spin 0.9s linear infinite; }
}
@keyframes spin { to { rotate: 1turn; } }

.banner { flex: none; padding: 5px 10px; border-bottom: 1px solid var(--line); background: color-mix(in srgb, var(--tone) 8%, var(--back)); box-shadow: inset 3px 0 var(--tone); overflow-wrap: anywhere; }
.notice { display: grid; flex: 1; place-content: safe center; justify-items: center; gap: 6px; min-height: 0; padding: 16px; text-align: center; }
.skeleton { display: block; width: 56px; height: 8px; border-radius: 4px; background: var(--line); }
.loading { justify-items: start; animation: appear 0.2s 0.15s backwards; }
.loading .skeleton { width: 200px; }
.loading .skeleton:nth-child(2) { width: 150px; }
.loading .skeleton:nth-child(3) { width: 175px; }
@keyframes appear { from { opacity: 0; } }
.notice strong { font-size: 13px; }
.notice p { max-width: 380px; color: var(--dim); overflow-wrap: anywhere; }
`;
