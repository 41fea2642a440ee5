import type { Config } from '../config/config.ts';
import { type Flow, targetTopicName } from '../config/flows.ts';
import { BrokerError, NetworkError } from '../kafka/errors.ts';
import type { TopicOutline, TopicSettings } from '../kafka/topic-watch.ts';
import { KferryError, keepKferryError } from '../model/errors.ts';
import type { Described, FlowView } from './flow-view.ts';
import { isEmpty, resolveStart, startName } from './opening.ts';
import type { OriginId } from './origin.ts';
import { type Beginning, type FlowFacts, planTopic, type TopicFacts, type Verdict } from './plan.ts';
import type { RegistryState } from './registry-state.ts';
import { RuleMatcher, rulesOf, storeRules } from './residency.ts';
import { isSamePlace, originAt } from './route.ts';
import { hasSettings, isCompacted, settingsToCopy } from './settings.ts';
import { Tracer } from './trace.ts';

export interface RouterOptions {
  flow: Flow;
  config: Config;
  /** This flow's journal topic. */
  journal: string;
  /** Where this process runs. */
  region?: string | undefined;
  /** Whether the mirror with that journal is now copying that topic. */
  ownerLives: (journal: string, sourceTopicId: string, signal: AbortSignal) => Promise<boolean>;
  /** Given for a mirror with `takeover`: where a new route begins. A `KferryError` blocks the topic. */
  takeOver?: (source: TopicOutline, target: TopicOutline | undefined, signal: AbortSignal) => Promise<Beginning>;
}

export type Settled = Exclude<Verdict, { kind: 'ask' }>;
type Answers = Pick<TopicFacts, 'opening' | 'settings' | 'owner'> & { error?: KferryError };

/** Asking costs up to a lease. And a mirror that has just taken a route needs a moment before it shows as alive. */
const OWNER_TRUSTED_MS = 10_000;
/** Each round asks or writes once. More are needed only while another process keeps changing the same routes. */
const MOST_ROUNDS = 12;

/** Stores one flow's routes in the target's registry, fetching whatever the plan asks to know. */
export class Router {
  readonly #options: RouterOptions;
  readonly #view: FlowView;
  readonly #tracer: Tracer;
  readonly #matcher = new RuleMatcher();
  /** By source topic id: the routes that this process has had, and until when another owner counts as alive. */
  readonly #routed = new Set<string>();
  readonly #trustedUntilMs = new Map<string, number>();
  #hasSettled = false;

  constructor(options: RouterOptions, view: FlowView) {
    this.#options = options;
    this.#view = view;
    this.#tracer = new Tracer(options.config);
  }

  /** A verdict for each selected topic. Those that are routed are as the registry has them. */
  async settle(signal: AbortSignal): Promise<Map<string, Settled>> {
    const registry = this.#view.targetRegistry;
    const answers = new Map<string, Answers>();
    let sample: Promise<TopicSettings> | undefined;
    const sampleOnce = () => (sample ??= this.#view.targetSample(signal));
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const draft = registry.state;
      const verdicts = this.#plan(draft, answers);
      const questions = [...verdicts].filter(([, verdict]) => verdict.kind === 'ask');
      if (questions.length > 0) {
        const atStart = new Set(draft.topicsAtStart(this.#options.journal, startName(this.#options.flow.mirror.start)));
        const ask = async ([name, question]: [string, Verdict]) => {
          const answer = await this.#answer(name, question, { atStart, draft, sampleOnce }, signal).catch(
            keepTopicError,
          );
          answers.set(name, { ...answers.get(name), ...answer });
        };
        await Promise.all(questions.map(ask));
      } else if (draft.changes.size > 0) {
        const stored = await registry.update((state) => this.#plan(state, answers), signal);
        this.#noteRouted(stored);
        await this.#view.lookAtTarget(signal);
      } else {
        this.#noteRouted(verdicts);
        return verdicts as Map<string, Settled>;
      }
    }
    throw new KferryError({
      code: 'REGISTRY_CONTENDED',
      message: `The routes into cluster ${registry.cluster.name} keep changing.`,
      remedy: 'Check that the mirrors into it agree on who copies which topic.',
    });
  }

  #noteRouted(verdicts: ReadonlyMap<string, Verdict>): void {
    this.#hasSettled = true;
    for (const verdict of verdicts.values())
      if (verdict.kind === 'routed') this.#routed.add(verdict.route.source.topicId);
  }

  #plan(state: RegistryState, answers: ReadonlyMap<string, Answers>): Map<string, Verdict> {
    const { flow, config, journal, region } = this.#options;
    const view = this.#view;
    const { start, name: mirror } = flow.mirror;
    storeRules(state, rulesOf(config), flow.target.region);
    const source = {
      clusterId: view.sourceRegistry.cluster.id,
      cluster: flow.source.name,
      bootstrap: flow.source.bootstrap,
    };
    const stored = state.flow(journal);
    // Only once, or two workers with different addresses for the source would take turns.
    if (!stored || !this.#hasSettled) state.setFlow({ ...stored, journal, mirror, source });
    if (start !== 'beginning' && !state.topicsAtStart(journal, startName(start))) {
      state.setTopicsAtStart(journal, startName(start), view.sourcePlaces().map(originAt));
    }
    const sourceState = view.sourceRegistry.state;
    const facts: FlowFacts = {
      flow,
      journal,
      region,
      sourceState,
      matcher: this.#matcher,
      tracer: this.#tracer,
      targetClusterId: view.targetRegistry.cluster.id,
      rules: [...state.rules(), ...sourceState.rules()],
    };
    return new Map(view.selected.map((name) => [name, this.#planTopic(facts, name, answers.get(name), state)]));
  }

  #planTopic(facts: FlowFacts, name: string, answers: Answers | undefined, state: RegistryState): Verdict {
    const [source, target] = [this.#view.source(name), this.#view.targetOf(name)];
    if (source instanceof BrokerError) return { kind: 'blocked', error: source };
    if (target instanceof BrokerError) return { kind: 'blocked', error: target };
    if (answers?.error) return { kind: 'blocked', error: answers.error };
    const topic: TopicFacts = {
      ...answers,
      source: this.#view.placeOf(source),
      sourceCompacted: isCompacted(source.settings),
      target: target && {
        id: target.id,
        compacted: isCompacted(target.settings),
        hasSettings: (settings) => hasSettings(target.settings, settings),
      },
      isFirstLook: !this.#routed.has(source.id),
    };
    return planTopic(facts, topic, state);
  }

  async #answer(
    name: string,
    question: Verdict,
    known: { atStart: ReadonlySet<OriginId>; draft: RegistryState; sampleOnce: () => Promise<TopicSettings> },
    signal: AbortSignal,
  ): Promise<Answers> {
    const view = this.#view;
    const { flow, takeOver } = this.#options;
    const [source, target] = [view.source(name) as Described, view.targetOf(name) as Described | undefined];
    if ('journal' in question) {
      return { owner: { journal: question.journal, lives: await this.#lives(question.journal, source.id, signal) } };
    }
    if ('about' in question && question.about === 'settings') {
      return { settings: settingsToCopy(flow.mirror, source.settings, await known.sampleOnce()) };
    }
    const place = view.placeOf(source);
    const ranBefore = known.draft
      .topic(targetTopicName(flow, name))
      ?.routes.some((route) => isSamePlace(place, route.source));
    const start = ranBefore || known.atStart.has(originAt(place)) ? flow.mirror.start : 'beginning';
    const beginning = takeOver
      ? await takeOver(source, target, signal)
      : { startOffsets: await resolveStart(view.sourceRegistry.cluster, source, start, signal) };
    const targetIsEmpty = !target || (await isEmpty(view.targetRegistry.cluster, target, signal));
    return { opening: { ...beginning, targetIsEmpty } };
  }

  async #lives(journal: string, topicId: string, signal: AbortSignal): Promise<boolean> {
    const { clock } = this.#view.targetRegistry.cluster.runtime;
    if (clock.nowMs() < (this.#trustedUntilMs.get(topicId) ?? -Infinity)) return true;
    const wasTaken = this.#routed.delete(topicId);
    const lives = wasTaken || (await this.#options.ownerLives(journal, topicId, signal));
    if (lives) this.#trustedUntilMs.set(topicId, clock.nowMs() + OWNER_TRUSTED_MS);
    return lives;
  }
}

/** One topic's trouble must not stop the others. A cluster that does not answer is no fault of the topic's. */
export function keepTopicError(error: unknown): { error: KferryError } {
  if (error instanceof NetworkError) throw error;
  return keepKferryError(error);
}
