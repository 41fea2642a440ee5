// A schema is registered before its first record is written. So a look at the source's registry that begins after a
// record was seen in the log covers that record, and no batch has to be opened to find its schemas.

import type { Config, SchemaRegistryConfig } from '../config/config.ts';
import { type Flow, targetTopicName } from '../config/flows.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { coalesce } from '../kafka/coalesce.ts';
import { sleep } from '../model/clock.ts';
import { KferryError, refusal } from '../model/errors.ts';
import { matchesAny } from '../model/patterns.ts';
import type { Link, Transform } from '../routes/link.ts';
import { Registry } from '../routes/registry.ts';
import { describeBar, namesOf, RuleMatcher, regionsOf, ruleAgainst, rulesOf } from '../routes/residency.ts';
import { type Copied, SubjectCopier } from './copy-subject.ts';
import { RegistryError } from './http.ts';
import { SchemaRegistry } from './registry.ts';
import { type Part, renameSubject, rewriteIds, topicOfSubject } from './subjects.ts';

/** The least time between two looks for one topic, and so the most that the wait adds to a record's journey. */
const LOOK_EVERY_MS = 250;
/** A topic with no new records is looked at this seldom. */
const IDLE_LOOK_MS = 30_000;
const FORGET_EVERY_MS = 600_000;

interface TopicSchemas {
  /** Copies what is new. `true` says that the topic's values carry schema ids. */
  look: (framed: boolean) => Promise<void>;
  ids: Map<number, number>;
  lookedAtMs: number;
  /** What stops the topic. */
  error?: KferryError;
  amended?: { from: Link; to: Link };
}

export interface SchemaSyncOptions {
  config: Config;
  flow: Flow;
  source: Cluster;
  registries: [source: SchemaRegistryConfig, target: SchemaRegistryConfig];
  /** Registers nothing, and knows only the schemas that the target has. */
  readOnly?: boolean;
  signal: AbortSignal;
}

/** Keeps the schemas of one flow's topics in the target's registry, ahead of the records. */
export class SchemaSync {
  readonly #options: SchemaSyncOptions;
  readonly #copier: SubjectCopier;
  readonly #subjects: () => Promise<Map<string | undefined, string[]>>;
  readonly #topics = new Map<string, TopicSchemas>();
  #forgottenAtMs = 0;

  constructor(options: SchemaSyncOptions) {
    const { flow, registries, signal } = options;
    const source = new SchemaRegistry(registries[0], signal);
    this.#options = options;
    this.#copier = new SubjectCopier(source, new SchemaRegistry(registries[1], signal), {
      rename: (subject) => renameSubject(subject, (topic) => targetTopicName(flow, topic)),
      readOnly: options.readOnly ?? false,
      checkResidency: (topic) => this.#checkResidency(topic),
    });
    this.#subjects = coalesce<void, Map<string | undefined, string[]>>(async (calls) => {
      const byTopic = Map.groupBy(await source.subjects(), topicOfSubject);
      return calls.map(() => byTopic);
    });
  }

  /** Makes a link's records wait for their schemas. It throws while they cannot be copied faithfully. */
  async review(link: Link): Promise<Link> {
    const topic = this.#topic(link.source.name);
    if (topic.error || this.#clock.nowMs() - topic.lookedAtMs > IDLE_LOOK_MS) topic.look(false).catch(() => {});
    if (topic.error) throw topic.error;
    if (topic.amended?.from !== link) {
      const transform = withRewriting(link.transform, rewrittenParts(this.#options.flow, link.source.name), topic.ids);
      topic.amended = { from: link, to: { ...link, transform, awaitSchemas: topic.look } };
    }
    return topic.amended.to;
  }

  /** Adds the rewriting of ids to a topic's transform, with the schemas as they are now. */
  async rewriting(name: string, before: Transform | undefined): Promise<Transform | undefined> {
    const parts = rewrittenParts(this.#options.flow, name);
    if (parts.length > 0) await this.#topic(name).look(true);
    return withRewriting(before, parts, this.#topic(name).ids);
  }

  get #clock() {
    return this.#options.source.runtime.clock;
  }

  #topic(name: string): TopicSchemas {
    let framed = false;
    const look = coalesce<boolean, void>(async (calls) => {
      framed ||= calls.includes(true);
      const waitMs = topic.lookedAtMs + LOOK_EVERY_MS - this.#clock.nowMs();
      if (waitMs > 0) await sleep(this.#clock, waitMs, this.#options.signal);
      topic.lookedAtMs = this.#clock.nowMs();
      try {
        await this.#copy(name, framed, topic.ids);
        topic.error = undefined;
      } catch (error) {
        if (error instanceof KferryError && !(error instanceof RegistryError && error.passing))
          topic.error = stopped(name, error);
        throw error;
      }
      return calls.map(() => undefined);
    });
    const topic = this.#topics.getOrInsertComputed(name, () => ({ look, ids: new Map(), lookedAtMs: -Infinity }));
    return topic;
  }

  async #copy(topic: string, framed: boolean, ids: Map<number, number>): Promise<void> {
    if (this.#clock.nowMs() - this.#forgottenAtMs > FORGET_EVERY_MS) {
      this.#forgottenAtMs = this.#clock.nowMs();
      this.#copier.forget();
    }
    const rewritten = rewrittenParts(this.#options.flow, topic);
    const copy = async (subject: string) => {
      const part = subject.endsWith('-key') ? 'key' : 'value';
      const copied = await this.#copier.copy(subject, !rewritten.includes(part));
      const changed = copied.find(({ source, target }) => source.id !== target.id);
      if (changed && !rewritten.includes(part)) throw idChanged(this.#options.flow, topic, subject, part, changed);
      for (const { source, target } of copied) ids.set(source.id, target.id);
      return part === 'value' && copied.length > 0;
    };
    const byTopic = await this.#subjects();
    let hasValueSchemas = false;
    // Some registries cut their list short, so the two usual names are asked for whatever it says.
    for (const subject of new Set([`${topic}-key`, `${topic}-value`, ...(byTopic.get(topic) ?? [])])) {
      if (await copy(subject)) hasValueSchemas = true;
    }
    // The values use subjects that are named after their records, and any of those may be the one.
    const loose = framed && !hasValueSchemas ? (byTopic.get(undefined) ?? []) : [];
    if (loose.length > 0) await this.#checkResidency(undefined);
    for (const subject of loose) await copy(subject);
  }

  /** With no topic, the schema could be that of any. */
  async #checkResidency(topic: string | undefined): Promise<void> {
    const { config, flow, source, signal } = this.#options;
    const state = await new Registry(source).read(signal);
    const rules = [...rulesOf(config), ...state.rules()];
    const regions = regionsOf(flow.target.region);
    const binding = topic === undefined ? rules : new RuleMatcher().binding(rules, namesOf(topic, state.topic(topic)));
    const rule = ruleAgainst(binding, regions);
    if (!rule) return;
    const what =
      topic === undefined
        ? 'Its subjects are named after records, so they may describe any topic; for some,'
        : `It refers to a schema of ${topic}, and`;
    throw refusal({
      code: 'SCHEMA_RESTRICTED',
      message: `${what} ${describeBar(rule, flow.target.name, regions)}`,
      remedy: 'Give the schemas that may leave subjects of their own, named after topics that may leave.',
    });
  }
}

function rewrittenParts({ mirror }: Flow, topic: string): Part[] {
  const { keys, values } = mirror.rewriteSchemaIds;
  return (['key', 'value'] as const).filter((part) => matchesAny(part === 'key' ? keys : values, topic));
}

function withRewriting(
  before: Transform | undefined,
  parts: readonly Part[],
  ids: ReadonlyMap<number, number>,
): Transform | undefined {
  if (parts.length === 0) return before;
  return (record) => {
    const kept = before ? before(record) : record;
    return kept && rewriteIds(kept, parts, ids);
  };
}

function idChanged({ target }: Flow, topic: string, subject: string, part: Part, copied: Copied): KferryError {
  return new KferryError({
    code: 'SCHEMA_ID_CHANGED',
    message: `Version ${copied.source.version} of ${subject} has the id ${copied.source.id}, and in the registry of ${target.name} it has ${copied.target.id}, so consumers there would decode with the wrong schema.`,
    remedy: `Use a target registry that keeps ids, or add to the mirror: rewrite_schema_ids: { ${part}s: [${topic}] }`,
  });
}

function stopped(topic: string, cause: KferryError): KferryError {
  const more =
    cause instanceof RegistryError && cause.status === 422
      ? ' If another schema has that id there, set rewrite_schema_ids.'
      : '';
  return new KferryError({
    code: cause.code,
    message: `${topic} is stopped for its schemas. ${cause.message}`,
    remedy: cause.remedy + more,
    cause,
  });
}
