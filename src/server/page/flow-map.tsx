import { useMemo } from 'preact/hooks';
import { plural } from '../../model/units.ts';
import { flowTitle, secondsText, stateText } from '../../status/wording.ts';
import type { ClusterBrief, FlowBrief, Overview } from '../api.ts';
import { compact, sum, type Tone, toneOf } from './bits.tsx';
import { useMedia } from './hooks.ts';
import { layOut } from './map-layout.ts';
import { LABEL, type Link, type MapLayout, NODE, type Point } from './map-shapes.ts';

const WORST_FIRST: Tone[] = ['bad', 'warn', 'good', 'quiet'];
/** A large map scrolls before its words become too small to read. */
const [LEAST_SCALE, MOST_SCALE] = [0.68, 1.15];

const boxAround = ({ x, y }: Point, { width, height }: typeof NODE) => {
  return { x: x - width / 2, y: y - height / 2, width, height };
};

function Node({ cluster: { name, region, layout, isDown }, at }: { cluster: ClusterBrief; at: Point }) {
  const size = layout && plural(layout.brokers.length, 'broker');
  return (
    <foreignObject {...boxAround(at, NODE)}>
      <div class={`node ${isDown ? 'bad' : ''}`} title={name}>
        <strong class={name.length > 10 ? 'long' : ''}>{name}</strong>
        <span>{isDown ? 'no answer' : size}</span>
        {region && <span>region {region}</span>}
      </div>
    </foreignObject>
  );
}

/** All the flows from one cluster to another, in the colour of the worst. */
function Edge({ flows, edge }: { flows: FlowBrief[]; edge: MapLayout['edges'][0] }) {
  const tone = WORST_FIRST.find((each) => flows.some((flow) => toneOf(flow) === each)) ?? 'quiet';
  const rate = sum(flows.map(({ recordsPerSecond }) => recordsPerSecond));
  const lags = flows.flatMap(({ lagSeconds }) => lagSeconds ?? []);
  const halted = flows.find((flow) => toneOf(flow) === tone && flow.state !== 'running' && flow.state !== 'behind');
  return (
    <g class={`edge ${tone}`}>
      <title>{flows.map((flow) => `${flowTitle(flow)}: ${stateText(flow.state)}`).join('\n')}</title>
      <path class={halted ? 'line halted' : 'line'} d={edge.path} marker-end={`url(#arrow-${tone})`} />
      {rate > 0 && <path class="traffic" d={edge.path} />}
      <foreignObject {...boxAround(edge.label, LABEL)}>
        <div class="label">
          <strong>{halted ? stateText(halted.state) : `${compact(rate)}/s`}</strong>
          {lags.length > 0 && <span>lag {secondsText(Math.max(...lags))}</span>}
        </div>
      </foreignObject>
    </g>
  );
}

export function FlowMap({ overview: { flows, clusters: all } }: { overview: Overview }) {
  const isUpright = useMedia('(width < 640px)');
  const clusters = all.filter(({ name }) => flows.some(({ source, target }) => name === source || name === target));
  const numberOf = (name: string) => clusters.findIndex((cluster) => cluster.name === name);
  const bundles = [...Map.groupBy(flows, ({ source, target }) => `${numberOf(source)} ${numberOf(target)}`)];
  const links = bundles.map(([key]) => key.split(' ').map(Number) as Link);
  const map = useMemo(() => layOut(clusters.length, links, isUpright), [links.join(' '), isUpright]);
  const size = { minWidth: `${LEAST_SCALE * map.width}px`, maxWidth: `${MOST_SCALE * map.width}px` };
  return (
    <section class="card map">
      <h2>
        Map <small>records a second, and lag</small>
      </h2>
      <div class="canvas">
        <svg viewBox={`0 0 ${map.width} ${map.height}`} style={size} aria-label="The clusters and their flows">
          {WORST_FIRST.map((tone) => (
            <marker
              key={tone}
              id={`arrow-${tone}`}
              class={tone}
              markerUnits="userSpaceOnUse"
              orient="auto"
              overflow="visible"
            >
              <path d="M-3,-5 L6,0 L-3,5 Z" />
            </marker>
          ))}
          {map.edges.map((edge, index) => (
            <Edge key={index} edge={edge} flows={bundles[index]?.[1] ?? []} />
          ))}
          {clusters.map((cluster, index) => (
            <Node key={cluster.name} cluster={cluster} at={map.nodes[index] ?? { x: 0, y: 0 }} />
          ))}
        </svg>
      </div>
    </section>
  );
}
