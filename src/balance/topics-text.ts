/** Reads what `kafka-topics --describe` prints, from the ZooKeeper era to today, with tabs or with spaces for them. */
import { isLegalTopicName, partitionName } from '../model/topics.ts';
import { firstRepeat } from './file-fields.ts';
import { badFile } from './json-file.ts';
import { type Broker, NO_LEADER, type Partition, type Snapshot, type Topic, withAllBrokers } from './snapshot.ts';

const TOPIC_LINE = /^[ \t]*Topic:/im;
const LABEL = /(?:^|\s)((?:Adding |Removing )?[a-z]+):/gi;
const SAVE_AGAIN = 'Save the whole output of "kafka-topics --describe" again, with no filter and no wrapped lines.';

export function isTopicsText(text: string): boolean {
  return !/^\s*[{[]/.test(text) && TOPIC_LINE.test(text);
}

/** One line's `Label: value` pairs. */
class Fields {
  readonly where: string;
  readonly #values = new Map<string, { text: string; column: number }>();

  constructor(line: string, where: string) {
    this.where = where;
    const labels = [...line.matchAll(LABEL)];
    labels.forEach(({ 0: whole, 1: label = '', index }, i) => {
      const text = line.slice(index + whole.length, labels[i + 1]?.index).trim();
      this.#values.set(label.toLowerCase(), { text, column: index + whole.length - label.length });
    });
  }

  text(label: string): string | undefined {
    return this.#values.get(label.toLowerCase())?.text;
  }

  numbers(label: string): number[] | undefined {
    const text = this.text(label);
    if (text === undefined) return undefined;
    const words = text === '' ? [] : text.split(',').map((word) => word.trim());
    if (!words.every((word) => /^\d{1,10}$/.test(word) && Number(word) < 2 ** 31))
      this.reject(label, 'is not a list of numbers');
    if (new Set(words.map(Number)).size < words.length) this.reject(label, 'lists a broker twice');
    return words.map(Number);
  }

  number(label: string): number {
    const [number, more] = this.numbers(label) ?? [];
    return number !== undefined && more === undefined ? number : this.reject(label, 'must be one number');
  }

  reject(label: string, problem: string): never {
    const column = this.#values.get(label.toLowerCase())?.column ?? 1;
    throw badFile(`${this.where}:${column}`, `${label} ${problem}`, SAVE_AGAIN);
  }
}

export function parseTopicsText(text: string, path: string): Snapshot {
  const topics = new Map<string, { topic: Topic; count: number; fields: Fields }>();
  const partitions: Partition[] = [];
  const lineNumbers: number[] = [];
  text.split(/\r\n|\r|\n/).forEach((line, index) => {
    // Prompts and log lines get pasted along with the output.
    if (!TOPIC_LINE.test(line)) return;
    const fields = new Fields(line, `${path}:${index + 1}`);
    const name = fields.text('Topic') ?? '';
    if (!isLegalTopicName(name)) fields.reject('Topic', 'is not a legal topic name');
    if (fields.text('PartitionCount') === undefined) {
      partitions.push(partitionOf(name, fields));
      lineNumbers.push(index + 1);
    } else {
      topics.set(name, { topic: topicOf(name, fields), count: fields.number('PartitionCount'), fields });
    }
  });

  const repeat = firstRepeat(partitions);
  const repeated = partitions[repeat];
  if (repeated) throw badFile(`${path}:${lineNumbers[repeat]}:1`, `${partitionName(repeated)} is repeated`, SAVE_AGAIN);
  const listed = Map.groupBy(partitions, ({ topic }) => topic);
  for (const [name, { count, fields }] of topics) {
    const found = listed.get(name)?.length ?? 0;
    if (found !== count) fields.reject('PartitionCount', `is ${count}, but the file lists ${found} for ${name}`);
  }
  const snapshot = {
    brokers: brokersSeenAlive(partitions),
    topics: [...topics.values()].map(({ topic }) => topic),
    partitions,
  };
  return withAllBrokers(snapshot, 'dead');
}

function topicOf(name: string, fields: Fields): Topic {
  const minIsr = /(?:^|,)min\.insync\.replicas=(\d{1,9})/.exec(fields.text('Configs') ?? '')?.[1];
  return { name, id: fields.text('TopicId'), minIsr: minIsr === undefined ? undefined : Number(minIsr) };
}

function partitionOf(topic: string, fields: Fields): Partition {
  const partition = fields.number('Partition');
  const replicas = fields.numbers('Replicas');
  if (!replicas?.length) return fields.reject('Replicas', 'is missing');
  return {
    topic,
    partition,
    replicas,
    leader: /^(none|-1)$/i.test(fields.text('Leader') ?? '') ? NO_LEADER : fields.number('Leader'),
    isr: fields.numbers('Isr') ?? fields.reject('Isr', 'is missing'),
    adding: fields.numbers('Adding Replicas'),
    removing: fields.numbers('Removing Replicas'),
  };
}

/** The text lists no brokers. One that is in sync nowhere, and is not being filled either, is taken to be down. */
function brokersSeenAlive(partitions: Partition[]): Broker[] {
  const alive = new Set<number>();
  for (const { leader, isr = [], adding = [] } of partitions) {
    if (leader !== NO_LEADER) for (const id of [...isr, ...adding]) alive.add(id);
  }
  return [...alive].map((id) => ({ id, state: 'live' }));
}
