import 'uplot/dist/uPlot.min.css';
import './base.css';
import './parts.css';
import { render } from 'preact';
import { useState } from 'preact/hooks';
import type { Overview } from '../api.ts';
import { Attention } from './attention.tsx';
import { Charts } from './charts.tsx';
import { Clusters, Residency } from './clusters.tsx';
import { FlowMap } from './flow-map.tsx';
import { Flows } from './flows.tsx';
import { useOverview } from './hooks.ts';
import { Summary } from './summary.tsx';

/** A reading that is older than this is said to be. */
const STALE_MS = 15_000;

function Freshness({ overview, failure }: { overview: Overview | undefined; failure: string | undefined }) {
  if (!overview) return <span class="freshness">{failure ?? 'Reading the clusters…'}</span>;
  const { atMs, flowsAtMs = atMs } = overview;
  const time = new Date(flowsAtMs).toLocaleTimeString();
  const warning = failure ?? (atMs - flowsAtMs > STALE_MS && 'The clusters are slow to answer.');
  if (!warning) return <span class="freshness good">Live, {time}</span>;
  return (
    <span class="freshness bad" role="alert">
      {warning} This is from {time}.
    </span>
  );
}

function App() {
  const [search, setSearch] = useState('');
  const { overview, failure } = useOverview(search);
  return (
    <>
      <header class="top">
        <img src="icon.svg" alt="" width="28" height="28" />
        <strong>kferry</strong>
        <span class="tag">read-only</span>
        <Freshness overview={overview} failure={failure} />
      </header>
      {overview && (
        <main class={failure && 'stale'}>
          <Summary overview={overview} />
          <Attention overview={overview} />
          {overview.flows.length > 0 && (
            <>
              <div class="overview">
                <FlowMap overview={overview} />
                <Charts overview={overview} />
              </div>
              <Flows flows={overview.flows} search={search} onSearch={setSearch} />
            </>
          )}
          <Clusters clusters={overview.clusters} />
          <Residency overview={overview} />
        </main>
      )}
    </>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
