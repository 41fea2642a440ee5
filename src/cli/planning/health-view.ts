/** The report of `describe`, as a person reads it. */
import type { Health } from '../../balance/health.ts';
import { partitionsNamed, percent } from '../../balance/wording.ts';
import type { TopicPartition } from '../../model/topics.ts';
import { formatBytes, formatCount, plural } from '../../model/units.ts';
import type { Terminal } from '../terminal.ts';
import { bar } from './bar.ts';

export async function showHealth(terminal: Terminal, health: Health): Promise<void> {
  const { clusterId, brokers, totals, skew, rackLoss, findings } = health;
  const counts = [
    plural(brokers.length, 'broker'),
    plural(totals.topics, 'topic'),
    plural(totals.partitions, 'partition'),
    plural(totals.replicas, 'replica'),
  ];
  const size = totals.bytes === undefined ? '' : `, ${formatBytes(totals.bytes)}`;
  terminal.print(`${clusterId ? `Cluster ${clusterId}: ` : ''}${counts.join(', ')}${size}\n`, 'bold');
  await showBrokers(terminal, health);

  const measures = totals.bytes ? (['replicas', 'leaders', 'bytes'] as const) : (['replicas', 'leaders'] as const);
  const spans = measures.map(
    (measure) => `${measure} -${percent(skew[measure].below)} to +${percent(skew[measure].above)}`,
  );
  terminal.print(`\nSkew from the mean: ${spans.join(', ')}\n`);

  const listed = (partitions: TopicPartition[]) => (partitions.length > 0 ? partitionsNamed(partitions) : 'none');
  if (rackLoss.length === 0) {
    terminal.print('No broker has a rack, so what the loss of one would stop is not known. --racks gives them.');
  } else {
    await terminal.table(
      ['Rack lost', 'Controller quorum', 'Go offline', 'Stop taking acks=all writes'],
      rackLoss.map(({ rack, quorum, offline, readOnly }) => [rack, quorum, listed(offline), listed(readOnly)]),
    );
  }

  terminal.print();
  for (const { level, message, remedy } of findings) {
    terminal.print(`${level === 'trouble' ? 'Trouble' : 'Note'}: ${message}`, level === 'trouble' ? 'red' : 'yellow');
    terminal.print(`  ${remedy}`);
  }
  if (health.healthy) terminal.print('No trouble found.', 'green');
}

async function showBrokers(terminal: Terminal, { brokers, totals }: Health): Promise<void> {
  const measure = totals.bytes ? 'bytes' : 'replicas';
  const fullScale = Math.max(...brokers.map((broker) => broker[measure]));
  await terminal.table(
    ['Broker', 'Rack', 'State', 'Replicas', 'Leaders', 'Bytes', 'Disk used', `Load (${measure})`],
    brokers.map((broker) => [
      broker.id,
      broker.rack ?? '-',
      broker.state,
      formatCount(broker.replicas),
      formatCount(broker.leaders),
      totals.bytes === undefined ? '-' : formatBytes(broker.bytes),
      broker.fullestDisk === undefined ? '-' : percent(broker.fullestDisk),
      bar(broker[measure], fullScale),
    ]),
  );
}
