/** The events of each session in a store. */
export async function storedLogs(log) {
  const logs = [];
  let cursor;
  do {
    const page = await log.list({ cursor });
    for (const { id } of page.sessions) logs.push((await log.read(id)).map((l) => JSON.parse(l)));
    cursor = page.cursor;
  } while (cursor);
  return logs;
}
