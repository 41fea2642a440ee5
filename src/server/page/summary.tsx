import { useEffect } from 'preact/hooks';
import { formatBytes, formatCount, plural } from '../../model/units.ts';
import { secondsText } from '../../status/wording.ts';
import type { Overview } from '../api.ts';
import { compact, sum, type Tone } from './bits.tsx';
import { concernsOf } from './concerns.ts';

function verdictOf(overview: Overview): [Tone, string] {
  const { flows, flowsAtMs, clusters } = overview;
  const down = clusters.filter(({ isDown }) => isDown);
  if (down.length > 0)
    return ['bad', `${down.length > 1 ? `${down.length} clusters do` : `${down[0]?.name} does`} not answer`];
  const unwell = flows.filter(({ healthy }) => !healthy).length;
  const which = flows.length === 1 ? 'The flow' : `${unwell} of ${flows.length} flows`;
  if (unwell > 0) return ['bad', `${which} ${unwell === 1 ? 'needs' : 'need'} attention`];
  if (concernsOf(overview).some(({ level }) => level === 'trouble')) return ['warn', 'A cluster needs attention'];
  if (flowsAtMs === undefined || clusters.some(({ layout, problem }) => !layout && !problem))
    return ['quiet', 'Reading the clusters…'];
  if (flows.length === 0)
    return ['good', clusters.length === 1 ? 'The cluster is healthy' : 'The clusters are healthy'];
  const held = flows.filter(({ state }) => state !== 'running').length;
  if (held > 0) return ['quiet', `${plural(held, 'flow is', 'flows are')} on hold`];
  return ['good', flows.length === 1 ? 'The flow is keeping up' : `All ${flows.length} flows are keeping up`];
}

function figuresOf({ flows, clusters }: Overview): [label: string, value: string][] {
  const toMove = sum(clusters.map(({ moves }) => moves?.bytesLeft));
  const moving: [string, string][] = toMove > 0 ? [['Left to move', formatBytes(toMove)]] : [];
  if (flows.length === 0) {
    const totals = clusters.flatMap(({ layout }) => layout?.totals ?? []);
    if (totals.length === 0) return [];
    return [
      ['Partitions', formatCount(sum(totals.map(({ partitions }) => partitions)))],
      ['Stored', formatBytes(sum(totals.map(({ bytes }) => bytes)))],
      ...moving,
    ];
  }
  const counted = flows.filter(({ state, lagRecords }) => lagRecords !== undefined && state !== 'failed-over');
  if (counted.length === 0) return moving;
  const lags = counted.flatMap(({ lagSeconds }) => lagSeconds ?? []);
  const isPartial = flows.some(({ state }) => state === 'unknown') || counted.some((flow) => flow.lagIsLowerBound);
  return [
    ['Worst lag', secondsText(lags.length > 0 ? Math.max(...lags) : undefined)],
    ['Records behind', `${isPartial ? '≥ ' : ''}${compact(sum(counted.map(({ lagRecords }) => lagRecords)))}`],
    ['Records a second', compact(sum(counted.map(({ recordsPerSecond }) => recordsPerSecond)))],
    ...moving,
  ];
}

export function Summary({ overview }: { overview: Overview }) {
  const { flows, clusters } = overview;
  const [tone, verdict] = verdictOf(overview);
  useEffect(() => void (document.title = `${verdict} · kferry`), [verdict]);
  const scope = [
    plural(clusters.length, 'cluster'),
    flows.length > 0 && plural(new Set(flows.map(({ mirror }) => mirror)).size, 'mirror'),
    flows.length > 0 && `${plural(sum(flows.map(({ counts }) => counts.partitions)), 'partition')} mirrored`,
  ];
  return (
    <section class="summary">
      <div>
        <h1 class={tone}>{verdict}</h1>
        <p class="muted">{scope.filter(Boolean).join(' · ')}</p>
      </div>
      <dl>
        {figuresOf(overview).map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
