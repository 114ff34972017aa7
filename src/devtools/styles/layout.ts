export const LAYOUT = /* css */ `
.panel { container: panel / size; position: relative; display: flex; flex-direction: column; height: 100%; overflow: hidden; background: var(--back); }
.body { display: flex; flex: 1; min-height: 0; }
.detail { display: flex; flex: 1; flex-direction: column; min-width: 0; min-height: 0; }
`;
