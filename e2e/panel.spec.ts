import {
  button,
  expect,
  expectAccessible,
  grid,
  region,
  rows,
  sessions,
  test,
} from "./support/panel.js";

test("follows a bare log live, styled under a strict CSP, with markup as text", async ({ tab }) => {
  await tab.evaluate(() => show((window.log = new MemoryEventLog())));
  await expect(tab.getByText("No sessions yet")).toBeVisible();
  await expect(tab.locator(".panel")).toHaveCSS("font-size", "12px");

  await tab.evaluate(async () => {
    const html = "<img src=x>";
    const calls = [{ tool: html }, { tool: "lookup", args: { html } }];
    await (await runnerOn(log, [{ calls }]).createSession()).send(html);
  });
  await expect(rows(tab).first()).toContainText("<img src=x>");
  await expect(rows(tab).nth(1)).toContainText('html: "<img src=x>" → html: "<img src=x>"');
  await expect(sessions(tab)).toContainText(["<img src=x>"]);
  await expect(tab.locator("img")).toHaveCount(0);

  await tab.evaluate(() => hide());
  await expect(tab.locator("#root")).toBeEmpty();
});

test("shows that it is loading, names a log's failure, and recovers", async ({ tab }) => {
  await tab.evaluate(() => {
    window.log = new MemoryEventLog();
    log.list = () => new Promise((_, reject) => (window.fail = reject));
    show(log);
  });
  await expect(tab.getByText("Reading the log…")).toBeVisible();
  await tab.evaluate(() => fail(new Error("The disk is gone.")));
  await expect(tab.getByRole("alert")).toContainText("The disk is gone.");
  await expectAccessible(tab);
  await tab.evaluate(() => delete log.list);
  await button(tab, "Try again").click();
  await expect(tab.getByText("No sessions yet")).toBeVisible();
});

test("a source with no log works, and a session that it forbids says so", async ({ tab }) => {
  await tab.evaluate(async () => {
    const log = new MemoryEventLog();
    await story(log, "secret");
    const { runner } = await story(log, "mine");
    const forbidden = Object.assign(new Error("It is not yours."), { code: "forbidden" });
    show({
      listSessions: (options) => runner.listSessions(options),
      watchSessions: (listener) => runner.watchSessions(listener),
      openSession: (id) => (id === "secret" ? Promise.reject(forbidden) : runner.openSession(id)),
    });
  });
  await button(tab, "Approve").click();
  await expect(sessions(tab)).toHaveText([/done/, /not yours.*unreadable/]);
  await sessions(tab).last().click();
  await expect(tab.getByRole("alert")).toContainText("You may not see this");
});

test("styles neither come in nor leak out, and a theme can be forced", async ({ tab }) => {
  const look = (locator) =>
    locator.evaluate((element) =>
      Object.values(getComputedStyle(element)).map(
        (name) => `${name}: ${getComputedStyle(element).getPropertyValue(name)}`,
      ),
    );
  await tab.evaluate(() => {
    document.body.insertAdjacentHTML("beforeend", '<button id="own" class="button row">x</button>');
  });
  const own = await look(tab.locator("#own"));
  await tab.evaluate(() => show(new MemoryEventLog(), { theme: "dark" }));
  const title = tab.getByText("No sessions yet");
  const ours = await look(title);
  expect(await look(tab.locator("#own"))).toEqual(own);
  await expect(tab.locator(".panel")).toHaveCSS("background-color", "rgb(23, 25, 29)");

  await tab.evaluate(() => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`html { font-size: 40px } * { color: red !important; font: italic 30px serif;
      letter-spacing: 5px; text-transform: uppercase; direction: rtl; --text: red; cursor: wait }`);
    document.adoptedStyleSheets = [sheet];
  });
  await expect(tab.locator("#own")).toHaveCSS("letter-spacing", "5px");
  expect(await look(title)).toEqual(ours);
});

test("the dock opens, resizes by pointer and keys, and is remembered", async ({ tab }) => {
  const start = () => tab.evaluate(async () => dock((await story(new MemoryEventLog())).runner));
  const height = async () => (await tab.locator(".dock").boundingBox()).height;
  await start();
  const launcher = button(tab, "Open toolcallcontrol devtools");
  await expectAccessible(tab);
  await launcher.press("Enter");
  const grip = tab.getByRole("separator", { name: "Dock height" });
  await expect(grip).toBeFocused();
  await expect(rows(tab).last()).toContainText("refund");

  await grip.hover();
  await tab.mouse.down();
  await tab.mouse.move(600, 720 - 300);
  await tab.mouse.up();
  await expect.poll(height).toBe(300);
  await grip.press("ArrowUp");
  await expect.poll(height).toBe(324);
  await expectAccessible(tab);

  await tab.reload();
  await start();
  await expect.poll(height).toBe(324);
  await expect(grip).not.toBeFocused();
  await button(tab, "Close devtools").click();
  await expect(launcher).toBeFocused();
});

test("the keyboard reaches rows, details and the filter", async ({ storyTab: tab }) => {
  const chosen = grid(tab).getByRole("row", { selected: true });
  await grid(tab).press("End");
  await expect(chosen).toContainText("refund");
  await expect(region(tab, "Why")).toContainText("Above $100.");
  await tab.keyboard.press("Home");
  await expect(chosen).toContainText("Turn 1");
  await tab.keyboard.press("ArrowDown");
  await expect(chosen).toContainText("probably shipped");
  await expect(grid(tab)).toHaveAttribute("aria-activedescendant", await chosen.getAttribute("id"));

  await tab.getByRole("tab", { name: "Why?" }).press("ArrowRight");
  await expect(region(tab, "What if")).toBeVisible();
  await tab.keyboard.press("Escape");
  await expect(tab.getByRole("tablist")).toHaveCount(0);
  await expect(grid(tab)).toBeFocused();
  await tab.keyboard.press("Enter");
  await expect(region(tab, "Why")).toBeVisible();
  await tab.keyboard.press("/");
  await expect(tab.getByLabel("Filter by text")).toBeFocused();
});

for (const [width, height] of [
  [1400, 300],
  [760, 700],
  [360, 700],
]) {
  test(`at ${width} by ${height} it fits and is accessible`, async ({ storyTab: tab }) => {
    await tab.setViewportSize({ width, height });
    for (const part of [
      region(tab, "Trace quotas"),
      button(tab, "Approve"),
      button(tab, "Open file"),
      tab.getByRole("slider"),
    ])
      await expect(part).toBeInViewport({ ratio: 1 });
    await expect(rows(tab).nth(-3)).toBeInViewport();
    await expect(rows(tab).last()).toBeInViewport();
    await expectAccessible(tab);
    await rows(tab).last().click();
    await expect(region(tab, "Why")).toBeInViewport();
    await expect(rows(tab).last()).toBeInViewport();
    await button(tab, "Previous event").click();
    await tab.getByLabel("Search sessions").fill("no such thing");
    await tab.getByLabel("Filter by text").fill("no such thing");
    await expect(tab.getByText("No row matches")).toBeVisible();
    await expectAccessible(tab);
  });
}

test("every filter stays in view beside What if", async ({ storyTab: tab }) => {
  await tab.setViewportSize({ width: 1000, height: 600 });
  await button(tab, "What if").click();
  await region(tab, "Trace quotas").getByRole("button").click();
  const side = await region(tab, "What if").boundingBox();
  for (const name of ["Refused", "Counted for read"]) {
    const { x, width } = await button(tab, name).boundingBox();
    expect(x + width).toBeLessThanOrEqual(side.x);
  }
});

test("where there is no room for both, the list takes the session's place", async ({
  storyTab: tab,
}) => {
  await tab.setViewportSize({ width: 500, height: 300 });
  await expect(sessions(tab)).toHaveCount(0);
  await button(tab, "Session list").click();
  await expect(grid(tab)).toBeHidden();
  await sessions(tab).click();
  await expect(rows(tab).last()).toBeInViewport();
});
