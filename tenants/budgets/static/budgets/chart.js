const holder = document.getElementById("chart");
const DAY = 86400;

if (holder) {
  const [days, costs] = JSON.parse(document.getElementById("chart-data").textContent);
  const { color, accentColor, borderTopColor } = getComputedStyle(holder);
  const language = document.documentElement.lang;
  const dates = new Intl.DateTimeFormat(language, { day: "numeric", month: "short", timeZone: "UTC" });
  const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumSignificantDigits: 4 });
  const size = () => ({ width: holder.clientWidth, height: 200 });
  const day = (number) => dates.format(number * DAY * 1000);
  const axis = { stroke: color, ticks: { show: false }, grid: { stroke: borderTopColor, width: 1 } };
  const chart = new uPlot(
    {
      ...size(),
      cursor: { y: false, drag: { x: false } },
      scales: {
        x: { time: false, range: (_, first, last) => [first - 0.5, last + 0.5] },
        y: { range: (_, least, most) => [0, most * 1.1 || 1] },
      },
      axes: [
        { ...axis, size: 30, space: 70, grid: { show: false }, incrs: [1, 2, 7, 14, 28, 91, 182], values: (_, ticks) => ticks.map(day) },
        { ...axis, size: 70, values: (_, ticks) => ticks.map(dollars.format) },
      ],
      series: [
        { label: holder.dataset.day, value: (_, number) => (number == null ? "—" : day(number)) },
        {
          label: holder.dataset.cost,
          fill: accentColor,
          points: { show: false },
          paths: uPlot.paths.bars({ size: [0.7, 48] }),
          value: (_, usd) => (usd == null ? "—" : dollars.format(usd)),
        },
      ],
    },
    [days.map((each) => Date.parse(each) / DAY / 1000), costs],
    holder,
  );
  new ResizeObserver(() => chart.setSize(size())).observe(holder);
}
