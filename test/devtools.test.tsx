import { renderToString } from "react-dom/server";
import { MemoryEventLog } from "toolcallcontrol";
import { DevtoolsPanel } from "toolcallcontrol/devtools";
import { expect, test } from "vitest";

test("on a server, the panel renders its empty host element", () => {
  expect(renderToString(<DevtoolsPanel source={new MemoryEventLog()} className="dock" />)).toBe(
    '<div class="dock" data-toolcallcontrol-devtools=""></div>',
  );
});
