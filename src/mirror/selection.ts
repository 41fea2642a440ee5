import { isPassing } from '../kafka/errors.ts';
import type { KferryError } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import { plural } from '../model/units.ts';
import type { Link } from '../routes/link.ts';
import type { Faults } from './faults.ts';
import type { FlowReport } from './report.ts';
import type { Stoppage } from './stop.ts';
import { VERSION } from './stored.ts';

interface Found {
  links: readonly Link[];
  leftOut: readonly { topic: string; reason: string }[];
  blocked: readonly { topic: string; error: KferryError }[];
  unmatched: readonly string[];
}

/** Keeps the stored report inside one journal batch. */
const MOST_REPORTED = 500;

/** What a flow copies and what it does not, with each change logged once. */
export class Selection {
  links: readonly Link[] = [];
  report: FlowReport = { version: VERSION, blocked: [], leftOut: [] };
  /** Topics that wait for somebody to step in. */
  blocked: ReadonlyMap<string, Stoppage> = new Map();
  /** Topics that a passing fault keeps from being set up. */
  delayed: ReadonlySet<string> = new Set();
  readonly #log: Log;
  readonly #faults: Faults;
  #troubled: Found['blocked'] = [];
  #said = new Set<string>();

  constructor(log: Log, faults: Faults) {
    this.#faults = faults;
    this.#log = log;
  }

  update({ links, leftOut, blocked: troubled, unmatched }: Found): void {
    const isDelay = (error: KferryError) => isPassing(error) || error.code === 'TOPIC_NOT_READY';
    const blocked = troubled.filter(({ error }) => !isDelay(error));
    const delayed = troubled.filter(({ error }) => isDelay(error));
    if (delayed[0]) this.#faults.failed('setting up topics', delayed[0].error);
    this.delayed = new Set(delayed.map(({ topic }) => topic));

    const wasHeld = new Map(this.links.map((link) => [link.source.id, link.held]));
    const changed = links.filter((link) => !wasHeld.has(link.source.id) || wasHeld.get(link.source.id) !== link.held);
    for (const [held, group] of Map.groupBy(changed, (link) => link.held)) {
      const names = group.length > 5 ? plural(group.length, 'topic') : group.map((link) => link.source.name).join(', ');
      this.#log.info(held ? `Not copying ${names}: ${held.replace('-', ' ')}.` : `Copying ${names}.`);
    }

    const said = new Set<string>();
    const say = (level: keyof Log, message: string, fields = {}) => {
      if (!this.#said.has(message)) this.#log[level](message, fields);
      said.add(message);
    };
    for (const pattern of unmatched) say('warn', `The pattern ${pattern} matches no topic in the source.`);
    for (const { topic, reason } of leftOut) say('warn', `Leaving out ${topic}: ${reason}`, { topic });
    // When nothing can be copied at the start, the error that ends the run says it.
    const fatal = this.#said.size === 0 && this.links.length === 0 && refusalOfAll(links, troubled);
    for (const { topic, error } of blocked)
      if (error !== fatal) say('error', `${error.message} ${error.remedy}`, { topic, code: error.code });

    this.#said = said;
    this.links = links;
    this.#troubled = troubled;
    const stoppages = blocked.map(({ topic, error }) => ({
      topic,
      code: error.code,
      message: error.message,
      remedy: error.remedy,
    }));
    this.blocked = new Map(stoppages.map((stoppage) => [stoppage.topic, stoppage]));
    this.report = {
      version: VERSION,
      blocked: stoppages.slice(0, MOST_REPORTED),
      leftOut: leftOut.slice(0, MOST_REPORTED),
    };
  }

  throwIfAllRefused(): void {
    const refusal = refusalOfAll(this.links, this.#troubled);
    if (refusal) throw refusal;
  }
}

function refusalOfAll(links: Found['links'], blocked: Found['blocked']): KferryError | undefined {
  return links.length === 0 && blocked.every(({ error }) => error.kind === 'refused') ? blocked[0]?.error : undefined;
}
