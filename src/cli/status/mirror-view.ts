import { formatCount, plural } from '../../model/units.ts';
import type { FlowStatus, MirrorStatus, TopicStatus } from '../../status/mirror-status.ts';
import { BOTTLENECKS, backlogText, flowTitle, rateText, secondsText, stateText } from '../../status/wording.ts';
import { oneLine, type Style, type Terminal } from '../terminal.ts';

const MOST_ROWS = 20;

export async function showMirrorStatus(terminal: Terminal, { flows }: MirrorStatus, all: boolean): Promise<void> {
  for (const [index, flow] of flows.entries()) {
    if (index > 0) terminal.print();
    await new FlowView(terminal, all ? Infinity : MOST_ROWS).show(flow);
  }
}

class FlowView {
  readonly #terminal: Terminal;
  readonly #mostRows: number;

  constructor(terminal: Terminal, mostRows: number) {
    this.#terminal = terminal;
    this.#mostRows = mostRows;
  }

  async show(flow: FlowStatus): Promise<void> {
    const terminal = this.#terminal;
    const stops = flow.stopped.length > 0 ? `, ${formatCount(flow.stopped.length)} stopped` : '';
    terminal.print(`${flowTitle(flow)}: ${stateText(flow.state)}${stops}`, ['bold', flow.healthy ? 'green' : 'red']);
    for (const line of summaryOf(flow)) terminal.print(oneLine(line));
    if (flow.topics.length > 0) {
      terminal.print();
      const header = ['Topic', 'Partitions', 'State', 'Lag', 'Records behind', 'Rate', 'Catches up in'];
      await terminal.table(header, flow.topics.slice(0, this.#mostRows).map(rowOf));
      this.#more(flow.topics, 'topic');
    }
    for (const { level, message, remedy } of flow.problems)
      this.#advise(message, remedy, level === 'trouble' ? 'red' : 'yellow');
    for (const { message, remedy } of flow.stopped.slice(0, this.#mostRows)) this.#advise(message, remedy, 'red');
    this.#more(flow.stopped, 'stop');
    const leftOut = flow.leftOut.map(({ topic, reason }) => `${topic}: ${reason}`);
    const untranslated = flow.groups?.untranslated.map(({ group, reason }) => `${group}: ${reason}`);
    this.#list('Topics left out:', leftOut, 'topic');
    this.#list('Groups that are not translated:', untranslated ?? [], 'group');
  }

  #advise(message: string, remedy: string, style: Style): void {
    this.#terminal.print(`\n${oneLine(message)}`, style);
    this.#terminal.print(remedy.replace(/^/gm, '  '));
  }

  #list(heading: string, lines: string[], noun: string): void {
    if (lines.length > 0) this.#terminal.print(`\n${heading}`, 'bold');
    for (const line of lines.slice(0, this.#mostRows)) this.#terminal.print(`  ${oneLine(line)}`);
    this.#more(lines, noun);
  }

  #more({ length }: readonly unknown[], noun: string): void {
    const hidden = length - this.#mostRows;
    if (hidden > 0) this.#terminal.print(`and ${plural(hidden, `more ${noun}`)}, which --all lists`, 'dim');
  }
}

function summaryOf(flow: FlowStatus): string[] {
  const { lagRecords, lagSeconds, catchUpSeconds, bottleneck, workers, groups } = flow;
  if (lagRecords === undefined) return [];
  const pace = [
    `${lagSeconds === undefined ? '' : `${secondsText(lagSeconds)}, `}${backlogText(flow)} behind`,
    `copying ${rateText(flow)}`,
    catchUpSeconds !== undefined && `catches up in ${secondsText(catchUpSeconds)}`,
    bottleneck && `held back by ${BOTTLENECKS[bottleneck]}`,
  ];
  const crew = workers.map(({ label, shards }) => `${label} with ${plural(shards, 'shard')}`);
  return [
    `Lag      ${pace.filter(Boolean).join('; ')}`,
    `Workers  ${crew.join(', ') || 'none'}`,
    ...(groups ? [`Groups   ${formatCount(groups.count)}, translated ${secondsText(groups.ageSeconds)} ago`] : []),
  ];
}

function rowOf(status: TopicStatus): string[] {
  const { topic, targetTopic, partitions, state, lagSeconds, catchUpSeconds } = status;
  const name = topic === targetTopic ? topic : `${topic} -> ${targetTopic}`;
  const pace = [secondsText(lagSeconds), backlogText(status), rateText(status), secondsText(catchUpSeconds)];
  return [name, formatCount(partitions), stateText(state), ...pace];
}
