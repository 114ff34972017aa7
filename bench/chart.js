const [WIDTH, LEFT, ROW] = [720, 190, 22];

/** Bars on one linear scale for each group: `[{ title, bars: [[label, microseconds]] }]`. */
export function chart(groups) {
  let y = 8;
  const parts = groups.flatMap(({ title, bars }) => {
    const scale = (WIDTH - LEFT - 90) / Math.max(...bars.map(([, micros]) => micros));
    const heading = `<text x="16" y="${(y += ROW + 6)}" font-weight="600">${title}</text>`;
    const rows = bars.map(([label, micros], i) => {
      const width = Math.max(2, Math.round(micros * scale));
      y += ROW;
      return (
        `<text x="${LEFT - 8}" y="${y}" text-anchor="end">${label}</text>` +
        `<rect x="${LEFT}" y="${y - 12}" width="${width}" height="15" rx="2" fill="${i === 0 ? "#1558c0" : "#b4bcc8"}"/>` +
        `<text x="${LEFT + width + 6}" y="${y}">${Math.round(micros).toLocaleString("en")} µs</text>`
      );
    });
    return [heading, ...rows];
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 20}" font-family="system-ui, sans-serif" font-size="13" fill="#1c2128">
<title>Microseconds a step; shorter is better</title>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
${parts.join("\n")}
</svg>
`;
}
