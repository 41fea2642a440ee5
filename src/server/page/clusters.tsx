import { formatBytes, formatCount, formatDuration, formatRate, plural } from '../../model/units.ts';
import type { BrokerFacts, LayoutFacts, MoveFacts } from '../../status/cluster-facts.ts';
import type { ClusterBrief, Overview } from '../api.ts';
import { Remedy } from './attention.tsx';
import { Bar, sum } from './bits.tsx';

function Brokers({ brokers }: { brokers: BrokerFacts[] }) {
  const most = (key: 'bytes' | 'leaders') => Math.max(...brokers.map((broker) => broker[key]));
  const [mostBytes, mostLeaders] = [most('bytes'), most('leaders')];
  const racks = [...Map.groupBy(brokers, ({ rack = '' }) => rack)].sort(([a], [b]) => a.localeCompare(b));
  return (
    <div class="brokers">
      <table>
        <thead>
          <tr>
            <th>Broker</th>
            <th colSpan={2}>Bytes</th>
            <th colSpan={2}>Leaders</th>
          </tr>
        </thead>
        {racks.map(([rack, members]) => (
          <tbody key={rack}>
            {(rack || racks.length > 1) && (
              <tr class="rack">
                <th colSpan={5} scope="rowgroup">
                  {rack ? `Rack ${rack}` : 'No rack'}{' '}
                  <small>{formatBytes(sum(members.map(({ bytes }) => bytes)))}</small>
                </th>
              </tr>
            )}
            {members.map(({ id, state, bytes, leaders, replicas }) => (
              <tr key={id} title={plural(replicas, 'replica')}>
                <th scope="row">
                  {id}{' '}
                  {state !== 'live' && <span class={`pill ${state === 'cordoned' ? 'quiet' : 'bad'}`}>{state}</span>}
                </th>
                <td class="gauge">
                  <Bar share={bytes / mostBytes} />
                </td>
                <td class="number">{formatBytes(bytes)}</td>
                <td class="gauge short">
                  <Bar share={leaders / mostLeaders} kind="second" />
                </td>
                <td class="number">{formatCount(leaders)}</td>
              </tr>
            ))}
          </tbody>
        ))}
      </table>
    </div>
  );
}

function Moves({ moves: { run, bytesLeft, partitionsLeft, largest } }: { moves: MoveFacts }) {
  if (!run && partitionsLeft === 0) return null;
  const facts = [
    `${formatBytes(bytesLeft)} left in ${plural(partitionsLeft, 'partition')}`,
    run?.bytesPerSecond && formatRate(run.bytesPerSecond),
    run?.timeLeftMs && `${formatDuration(Math.max(1000, run.timeLeftMs))} to go`,
  ];
  return (
    <div class="moves">
      <h4>
        {run ? `kferry ${run.kind}` : 'Moves by another tool'}
        {run && <span class={`pill ${run.state === 'running' ? 'good' : 'warn'}`}>{run.state}</span>}
      </h4>
      {run && <Bar share={run.bytes.copied / (run.bytes.copied + run.bytes.left)} />}
      <p class="muted">{facts.filter(Boolean).join(' · ')}</p>
      <ul>
        {largest.map(({ topic, partition, adding, removing, bytesLeft: left }) => (
          <li key={`${topic}-${partition}`}>
            <span>{`${topic}-${partition}`}</span>
            <span class="muted">{[...adding.map((id) => `+${id}`), ...removing.map((id) => `−${id}`)].join(' ')}</span>
            <span class="number">{left === undefined ? '' : formatBytes(left)}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}

function Advice({ findings }: Pick<LayoutFacts, 'findings'>) {
  const advice = findings.filter(({ level }) => level === 'advice');
  if (advice.length === 0) return null;
  return (
    <details class="advice">
      <summary>{plural(advice.length, 'thing')} to improve</summary>
      {advice.map(({ message, remedy }) => (
        <div key={message}>
          <p>{message}</p>
          <Remedy text={remedy} />
        </div>
      ))}
    </details>
  );
}

function Cluster({ cluster: { name, region, layout, moves, problem } }: { cluster: ClusterBrief }) {
  const totals = layout && [
    plural(layout.totals.topics, 'topic'),
    plural(layout.totals.partitions, 'partition'),
    layout.totals.bytes !== undefined && formatBytes(layout.totals.bytes),
  ];
  return (
    <article class="card cluster">
      <h3>
        {name} {region && <span class="tag">region {region}</span>}
      </h3>
      <p class="muted">{totals?.filter(Boolean).join(' · ') ?? problem?.message ?? 'Reading…'}</p>
      {layout && <Brokers brokers={layout.brokers} />}
      {moves && <Moves moves={moves} />}
      {layout && <Advice findings={layout.findings} />}
    </article>
  );
}

export function Clusters({ clusters }: { clusters: ClusterBrief[] }) {
  return (
    <section class="clusters" aria-label="Clusters">
      {clusters.map((cluster) => (
        <Cluster key={cluster.name} cluster={cluster} />
      ))}
    </section>
  );
}

export function Residency({ overview: { residency, clusters } }: { overview: Overview }) {
  if (residency.length === 0) return null;
  return (
    <section class="card residency">
      <h2>
        Residency <small>it outranks every mirror</small>
      </h2>
      <ul>
        {residency.map(({ patterns, stayIn }) => (
          <li key={stayIn.join()}>
            <p>
              {patterns.map((pattern) => (
                <code key={pattern}>{pattern}</code>
              ))}
              {patterns.length > 1 ? 'stay' : 'stays'} in <strong>{stayIn.join(' or ')}</strong>
            </p>
            <p>
              {clusters.map(({ name, region = '' }) => (
                <span key={name} class={`pill ${stayIn.includes(region) ? 'good' : 'quiet'}`}>
                  {stayIn.includes(region) ? 'allowed in' : 'kept out of'} {name}
                </span>
              ))}
            </p>
          </li>
        ))}
      </ul>
    </section>
  );
}
