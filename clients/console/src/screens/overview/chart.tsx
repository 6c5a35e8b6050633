import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import Plot from "uplot";

import { Card } from "../../ui/screen.js";

export interface Measure {
  title: string;
  format(value: number): string;
  isBad?: boolean;
}

type Props = Measure & { dates: Date[]; values: number[] };

const HEIGHT = 180;
/** Every value is a whole number, so the axis has no fractions. */
const STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((digit) => digit * 10 ** power)).flat();

/** A bar for each day. Its heading gives the total, or the day under the pointer. */
export function DayChart(props: Props): VNode {
  const { title, format, dates, values } = props;
  const box = useRef<HTMLDivElement>(null);
  const [pointed, setPointed] = useState<number | null | undefined>();
  useEffect(() => draw(box.current!, props, setPointed), [values.join()]);
  const total = format(values.reduce((sum, value) => sum + value));
  const reading = pointed == null ? total : `${dayName(dates[pointed])}: ${format(values[pointed])}`;
  return (
    <Card title={title} aside={<strong class="figure">{reading}</strong>}>
      <div
        ref={box}
        class={props.isBad ? "chart bad" : "chart"}
        role="img"
        aria-label={`${title} by day, ${total} in all`}
      />
    </Card>
  );
}

/** Returns a function that takes the chart down. */
function draw(
  box: HTMLElement,
  { dates, values, format }: Props,
  onPoint: (index?: number | null) => void,
): () => void {
  // A canvas cannot read CSS variables, so the box's own styles carry the theme's colours.
  const [bars, text, lines] = (["accentColor", "color", "borderTopColor"] as const).map(
    (property) => (): string => getComputedStyle(box)[property],
  );
  const last = dates.length - 1;
  const options: Plot.Options = {
    width: box.clientWidth,
    height: HEIGHT,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false } },
    scales: {
      x: { time: false, range: [-0.5, last + 0.5] },
      y: { range: (_, least, most) => Plot.rangeNum(Math.min(least, 0), Math.max(most, 1), 0.1, true) },
    },
    axes: [
      {
        stroke: text,
        size: 28,
        grid: { show: false },
        ticks: { show: false },
        splits: () => [3, 2, 1, 0].map((step) => last - 9 * step),
        values: (_, days) => days.map((day) => dayName(dates[day])),
      },
      {
        stroke: text,
        size: 60,
        incrs: STEPS,
        grid: { stroke: lines, width: 1 },
        ticks: { show: false },
        values: (_, steps) => steps.map(format),
      },
    ],
    series: [{}, { fill: bars, width: 0, points: { show: false }, paths: Plot.paths.bars?.({ size: [0.75] }) }],
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx)] },
  };
  const plot = new Plot(options, [dates.map((_, index) => index), values], box);

  const resizes = new ResizeObserver(() => plot.setSize({ width: box.clientWidth, height: HEIGHT }));
  resizes.observe(box);
  const theme = matchMedia("(prefers-color-scheme: dark)");
  theme.onchange = () => plot.redraw();
  return () => {
    theme.onchange = null;
    resizes.disconnect();
    plot.destroy();
  };
}

function dayName(date: Date): string {
  return date.toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
}
