import { useState } from 'preact/hooks';
import { formatCount, plural } from '../../model/units.ts';
import type { Pace } from '../../status/flows/shapes.ts';
import { BOTTLENECKS, backlogText, flowTitle, rateText, secondsText } from '../../status/wording.ts';
import type { FlowBrief } from '../api.ts';
import { Route, State, Swatch, toneOf } from './bits.tsx';

const FIRST_TOPICS = 8;

function PaceCells({ pace }: { pace: Partial<Pace> }) {
  return (
    <>
      <td class="number">{secondsText(pace.lagSeconds)}</td>
      <td class="number wide-only">{backlogText(pace)}</td>
      <td class="number wide-only">{rateText(pace)}</td>
      <td class="number wide-only">{pace.catchUpSeconds === undefined ? '' : secondsText(pace.catchUpSeconds)}</td>
    </>
  );
}

function Reasons({ title, count, items }: { title: string; count: number; items: [name: string, reason: string][] }) {
  if (count === 0) return null;
  return (
    <div class="whole">
      <dt>{title}</dt>
      {items.map(([name, reason]) => (
        <dd key={name}>
          <code>{name}</code> <span class="muted">{reason}</span>
        </dd>
      ))}
      {count > items.length && <dd class="muted">and {formatCount(count - items.length)} more</dd>}
    </div>
  );
}

function Facts({ flow }: { flow: FlowBrief }) {
  const { workers, groups, bottleneck, leftOut, counts } = flow;
  const crew = workers.map(({ label, shards }) => `${label}, ${plural(shards, 'shard')}`);
  const facts: [title: string, lines: string[], kind?: string][] = [
    ['Pace', [`${backlogText(flow)} behind, copying ${rateText(flow)}`], 'narrow-only'],
    ['Workers', crew.length > 0 ? crew : ['None']],
    ['Groups', groups ? [`${formatCount(groups.count)}, translated ${secondsText(groups.ageSeconds)} ago`] : []],
    ['Held back by', bottleneck ? [BOTTLENECKS[bottleneck]] : []],
  ];
  const untranslated = groups?.untranslated.map(({ group, reason }): [string, string] => [group, reason]) ?? [];
  return (
    <dl class="facts">
      {facts.map(
        ([title, lines, kind]) =>
          lines.length > 0 && (
            <div key={title} class={kind}>
              <dt>{title}</dt>
              {lines.map((line) => (
                <dd key={line}>{line}</dd>
              ))}
            </div>
          ),
      )}
      <Reasons title="Groups that are not translated" count={counts.untranslated} items={untranslated} />
      <Reasons
        title="Topics left out"
        count={counts.leftOut}
        items={leftOut.map((each) => [each.topic, each.reason])}
      />
    </dl>
  );
}

function Topics({ flow: { topics, counts } }: { flow: FlowBrief }) {
  const [showsAll, setShowsAll] = useState(false);
  const shown = topics.slice(0, showsAll ? undefined : FIRST_TOPICS);
  return (
    <>
      {shown.map((topic) => (
        <tr key={topic.topic} class="topic">
          <td>
            {topic.topic === topic.targetTopic ? (
              topic.topic
            ) : (
              <Route source={topic.topic} target={topic.targetTopic} />
            )}{' '}
            <small class="wide-only">{plural(topic.partitions, 'partition')}</small>
          </td>
          <td>
            <State state={topic.state} />
          </td>
          <PaceCells pace={topic} />
        </tr>
      ))}
      {counts.matches > FIRST_TOPICS && (
        <tr class="topic">
          <td colSpan={6} class="muted">
            {formatCount(shown.length)} of {plural(counts.matches, 'topic')}, the most urgent first.{' '}
            <button type="button" onClick={() => setShowsAll(!showsAll)}>
              {showsAll ? 'Show fewer' : `Show ${topics.length}`}
            </button>
          </td>
        </tr>
      )}
    </>
  );
}

function Flow({ flow, index, opensItself }: { flow: FlowBrief; index: number; opensItself: boolean }) {
  const [chosen, choose] = useState<boolean | undefined>(undefined);
  const isOpen = chosen ?? opensItself;
  const { mirror, state, counts } = flow;
  return (
    <tbody class={isOpen ? 'open' : ''}>
      <tr class="flow" onClick={() => choose(!isOpen)}>
        <th scope="row">
          <button type="button" aria-expanded={isOpen}>
            <Swatch index={index} />
            <span>
              <Route {...flow} /> <small>{`${mirror} · ${plural(counts.topics, 'topic')}`}</small>
            </span>
          </button>
        </th>
        <td>
          <State state={state} tone={toneOf(flow)} />
          {counts.stopped > 0 && <span class="pill bad">{formatCount(counts.stopped)} stopped</span>}
        </td>
        <PaceCells pace={flow} />
      </tr>
      {isOpen && (
        <>
          <Topics flow={flow} />
          <tr class="topic">
            <td colSpan={6}>
              <Facts flow={flow} />
            </td>
          </tr>
        </>
      )}
    </tbody>
  );
}

export function Flows(props: { flows: FlowBrief[]; search: string; onSearch: (search: string) => void }) {
  const { flows, search, onSearch } = props;
  const isSearching = search.trim() !== '';
  const isShown = ({ counts }: FlowBrief) => !isSearching || counts.matches > 0;
  const rows = flows.map((flow, index) => {
    const key = `${flowTitle(flow)} ${isSearching}`;
    return (
      isShown(flow) && <Flow key={key} flow={flow} index={index} opensItself={isSearching || flows.length === 1} />
    );
  });
  return (
    <section class="card flows">
      <header>
        <h2>Flows</h2>
        <input
          type="search"
          placeholder="Find a topic"
          aria-label="Find a topic"
          value={search}
          onInput={(event) => onSearch(event.currentTarget.value)}
        />
      </header>
      <table>
        <thead>
          <tr>
            <th>Flow</th>
            <th class="state">State</th>
            <th class="number">Lag</th>
            <th class="number wide-only">Records behind</th>
            <th class="number wide-only">Rate</th>
            <th class="number wide-only">Catches up in</th>
          </tr>
        </thead>
        {rows}
      </table>
      {!flows.some(isShown) && <p class="empty">No mirrored topic has that in its name.</p>}
    </section>
  );
}
