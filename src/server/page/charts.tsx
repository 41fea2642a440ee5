import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { flowTitle, secondsText } from '../../status/wording.ts';
import type { FlowBrief, Moment, Overview } from '../api.ts';
import { colourVariable, compact, Route, Swatch } from './bits.tsx';
import { useMedia, useSize } from './hooks.ts';

const LEAST_SPAN_SECONDS = 60;
/** While nobody looked there were no readings, and no line is drawn through that time. */
const GAP_MS = 20_000;
const MOST_IN_TIP = 8;
const SECOND_STEPS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 86_400, 432_000, 4_320_000];

interface Quantity {
  title: string;
  hint: string;
  column: 1 | 2;
  /** The axis reaches at least this far, so that jitter near zero looks like it. */
  leastTop: number;
  steps?: number[];
  format(value: number): string;
}

const QUANTITIES: Quantity[] = [
  {
    title: 'Lag',
    hint: 'since the target was complete',
    column: 1,
    leastTop: 4,
    steps: SECOND_STEPS,
    format: secondsText,
  },
  { title: 'Rate', hint: 'records a second', column: 2, leastTop: 10, format: compact },
];

function dataOf(history: readonly Moment[], titles: readonly string[], column: Quantity['column']): uPlot.AlignedData {
  const moments = history.flatMap((moment, index): Moment[] => {
    const before = history[index - 1];
    return before && moment.atMs - before.atMs > GAP_MS ? [{ atMs: before.atMs + 1, flows: [] }, moment] : [moment];
  });
  const byTitle = moments.map(({ flows }) => new Map(flows.map((flow) => [flow[0], flow[column]])));
  const lines = titles.map((title) => byTitle.map((values) => values.get(title) ?? null));
  return [moments.map(({ atMs }) => atMs / 1000), ...lines];
}

function optionsFor(
  quantity: Quantity,
  count: number,
  onCursor: (plot: uPlot) => void,
): Omit<uPlot.Options, 'width' | 'height'> {
  const style = getComputedStyle(document.body);
  const colour = (name: string) => style.getPropertyValue(name);
  const axis = { stroke: colour('--muted'), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  const line = (_: unknown, index: number): uPlot.Series => {
    const stroke = colour(colourVariable(index));
    return { stroke, width: 1.75, fill: count <= 3 ? `${stroke}14` : undefined, points: { show: false } };
  };
  const timeOf = (seconds: number, step: number) => new Date(1000 * seconds).toTimeString().slice(0, step < 60 ? 8 : 5);
  return {
    legend: { show: false },
    padding: [8, 12, 0, 0],
    cursor: { y: false, drag: { x: false, y: false } },
    hooks: { setCursor: [onCursor] },
    scales: {
      x: { range: (_, least, most) => [Math.min(least, most - LEAST_SPAN_SECONDS), most] },
      y: { range: (_, __, most) => [0, Math.max(quantity.leastTop, 1.15 * most)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 80,
        grid: { show: false },
        values: (_, at, __, ___, step) => at.map((each) => timeOf(each, step)),
      },
      {
        ...axis,
        size: 52,
        space: 26,
        grid: { stroke: colour('--line'), width: 1 },
        ...(quantity.steps && { incrs: quantity.steps }),
        values: (_, at) => at.map((value) => quantity.format(value)),
      },
    ],
    series: [{}, ...Array.from({ length: count }, line)],
  };
}

interface TipProps {
  quantity: Quantity;
  flows: FlowBrief[];
  data: uPlot.AlignedData;
  at: number;
  isLeft: boolean;
}

function Tip({ quantity, flows, data, at, isLeft }: TipProps) {
  const rows = flows.map((flow, index) => ({ flow, index, value: data[index + 1]?.[at] ?? -1 }));
  const shown = rows.filter(({ value }) => value >= 0).sort((a, b) => b.value - a.value);
  return (
    <div class={`tip ${isLeft ? 'left' : ''}`}>
      <p class="muted">{new Date(1000 * (data[0][at] ?? 0)).toLocaleTimeString()}</p>
      {shown.slice(0, MOST_IN_TIP).map(({ flow, index, value }) => (
        <p key={index}>
          <Swatch index={index} />
          <span>{flowTitle(flow).replace('->', '→')}</span>
          <strong>{quantity.format(value)}</strong>
        </p>
      ))}
    </div>
  );
}

function Chart({ quantity, overview: { flows, history } }: { quantity: Quantity; overview: Overview }) {
  const { ref, width, height } = useSize();
  const isDark = useMedia('(prefers-color-scheme: dark)');
  const plot = useRef<uPlot | undefined>(undefined);
  const [cursor, setCursor] = useState<Pick<TipProps, 'at' | 'isLeft'> | undefined>(undefined);
  const data = dataOf(history, flows.map(flowTitle), quantity.column);
  useEffect(() => {
    if (!ref.current || width === 0) return undefined;
    const onCursor = ({ cursor: { idx, left = 0 } }: uPlot) =>
      setCursor(typeof idx === 'number' ? { at: idx, isLeft: left > width / 2 } : undefined);
    const made = new uPlot({ ...optionsFor(quantity, flows.length, onCursor), width, height }, data, ref.current);
    plot.current = made;
    return () => made.destroy();
  }, [flows.length, isDark, width, height]);
  useEffect(() => plot.current?.setData(data), [history]);
  return (
    <div class="chart">
      <h2>
        {quantity.title} <small>{quantity.hint}</small>
      </h2>
      <div class="plot" ref={ref} role="img" aria-label={`${quantity.title} of each flow over time`} />
      {cursor && <Tip {...cursor} quantity={quantity} flows={flows} data={data} />}
    </div>
  );
}

export function Charts({ overview }: { overview: Overview }) {
  const hasTwin = ({ mirror, source, target }: FlowBrief) =>
    overview.flows.some((other) => other.mirror !== mirror && other.source === source && other.target === target);
  return (
    <section class="card charts">
      {QUANTITIES.map((quantity) => (
        <Chart key={quantity.title} quantity={quantity} overview={overview} />
      ))}
      <p class="legend">
        {overview.flows.map((flow, index) => (
          <span key={index}>
            <Swatch index={index} /> <Route {...flow} /> {hasTwin(flow) && `(${flow.mirror})`}
          </span>
        ))}
      </p>
    </section>
  );
}
