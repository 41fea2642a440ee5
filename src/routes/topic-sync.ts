import { sameCluster } from '../config/flows.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { withLeader } from '../kafka/leaders.ts';
import { sleep } from '../model/clock.ts';
import { KferryError, keepKferryError } from '../model/errors.ts';
import type { Log } from '../model/log.ts';
import { syncAcls } from './acl-sync.ts';
import { holdOn } from './changes.ts';
import { type Described, FlowView } from './flow-view.ts';
import type { Link } from './link.ts';
import { REGISTRY_TOPIC } from './registry.ts';
import { rulesOf, storeRules } from './residency.ts';
import { type FlowEntry, liveRoutes, originAt, ownerOf } from './route.ts';
import { Router, type RouterOptions, type Settled } from './router.ts';
import { describeSelection, listsExactly } from './select.ts';
import { isCompacted, maxBatchBytes } from './settings.ts';
import { SettingsSync } from './settings-sync.ts';
import { type Linked, needsWork, prepareTargets, type Routed } from './target-topics.ts';
import { foreseenRefusal } from './trace.ts';
import { transformFor } from './transform.ts';

export interface TopicSyncOptions extends RouterOptions {
  source: Cluster;
  target: Cluster;
  log: Log;
  /**
   * Sees each link at every refresh, before it is returned, and may amend it; a `KferryError` holds the topic back.
   * It should return the same object while nothing changes.
   */
  review?: (link: Link, signal: AbortSignal) => Promise<Link>;
}

export interface Refreshed {
  links: Link[];
  /** Matched, and kept out on purpose. */
  leftOut: { topic: string; reason: string }[];
  /** Meant to be copied, and cannot be until somebody steps in. */
  blocked: { topic: string; error: KferryError }[];
  /** The patterns that match no source topic. */
  unmatched: string[];
}

/** Long enough for every broker to have heard of a topic that another worker has just created. */
const METADATA_LAG_MS = 500;
/** A source that refuses our residency rules is asked again this seldom. */
const STORE_RULES_EVERY_MS = 60_000;

/** Keeps one flow's target topics and routes in step with its source. Any number of workers may run it at once. */
export class TopicSync {
  readonly #options: TopicSyncOptions;
  readonly #view: FlowView;
  readonly #router: Router;
  readonly #settings: SettingsSync;
  readonly #foreseen: Refreshed['blocked'][number] | undefined;
  readonly #links = new Map<string, { link: Link; mark: string }>();
  #found: Refreshed = { links: [], leftOut: [], blocked: [], unmatched: [] };
  #linked: Linked[] = [];
  /** The view that `#found` is the last word on. */
  #settledOn: string | undefined;
  #storeRulesAtMs = -Infinity;
  readonly #warnings = new Map<string, string>();

  constructor(options: TopicSyncOptions) {
    this.#options = options;
    this.#view = new FlowView(options.flow, options.source, options.target);
    this.#foreseen = foreseenRefusal(options.config, options.flow);
    this.#router = new Router(options, this.#view);
    this.#settings = new SettingsSync(options.flow.mirror, this.#view, options.log);
  }

  /**
   * Reads both registries to their present end, so it sees every hold and change of owner that was stored before the
   * call. An unchanged link is the same object as before. It throws only when a cluster cannot be used.
   * Calls must not overlap.
   */
  async refresh(signal: AbortSignal): Promise<Refreshed> {
    const { flow, source, target } = this.#options;
    if (source.id === target.id) throw sameCluster(flow.source, flow.target);
    const view = this.#view;
    const hasAllSettings = await view.look(signal);

    await this.#aside('rules', () => this.#storeRulesInSource(signal));
    if (view.version !== this.#settledOn) await this.#settle(signal);

    const flowing = this.#linked.filter(({ source: { id } }) => this.#links.get(id)?.link.held !== 'failed-over');
    await this.#aside('settings', () => this.#settings.run(flowing, signal));
    if (flow.mirror.acls && !flow.mirror.returns && hasAllSettings)
      await this.#aside('acls', () => syncAcls(view, flowing, signal));
    return this.#reviewed(signal);
  }

  async #settle(signal: AbortSignal): Promise<void> {
    const { flow, target, log } = this.#options;
    const view = this.#view;
    let verdicts = await this.#router.settle(signal);
    const known = new Set(this.#found.blocked.map(({ topic }) => topic));
    const seemsReplaced = (verdict: Settled) => verdict.kind === 'blocked' && verdict.error.code === 'TOPIC_REPLACED';
    if ([...verdicts].some(([name, verdict]) => seemsReplaced(verdict) && !known.has(name))) {
      // The registry names a topic that the metadata lacks. Of the two, the registry's leader has the later word.
      const registry = { topic: REGISTRY_TOPIC, partition: 0 };
      target.relyOn(await withLeader(target, registry, ({ broker }) => Promise.resolve(broker), signal));
      await sleep(target.runtime.clock, METADATA_LAG_MS, signal);
      await view.look(signal);
      verdicts = await this.#router.settle(signal);
    }
    let refusals = new Map<string, KferryError>();
    const unready = this.#routedIn(verdicts).filter(needsWork);
    if (unready.length > 0) {
      refusals = await prepareTargets({ mirror: flow.mirror, view, log }, unready, signal);
      await view.lookAtTarget(signal);
      verdicts = await this.#router.settle(signal);
    }
    this.#conclude(verdicts, refusals);
  }

  #routedIn(verdicts: ReadonlyMap<string, Settled>): Routed[] {
    return [...verdicts].flatMap(([name, verdict]) => {
      if (verdict.kind !== 'routed') return [];
      const [source, target] = [
        this.#view.source(name) as Described,
        this.#view.targetOf(name) as Described | undefined,
      ];
      return { source, target, targetName: verdict.target, route: verdict.route, entry: verdict.entry };
    });
  }

  #conclude(verdicts: ReadonlyMap<string, Settled>, refusals: ReadonlyMap<string, KferryError>): void {
    const view = this.#view;
    const routed = this.#routedIn(verdicts);
    const flowEntry = view.targetRegistry.state.flow(this.#options.journal);
    const blocked = [...verdicts].flatMap(([topic, each]) =>
      each.kind === 'blocked' ? { topic, error: each.error } : [],
    );
    for (const each of routed.filter(needsWork)) {
      const error = refusals.get(each.targetName) ?? notShown(each.targetName, this.#options.target.name);
      blocked.push({ topic: each.source.name, error });
    }
    // A flow that waits for its topics to arrive from a refused one would wait for ever.
    if (view.selected.length === 0 && this.#foreseen) blocked.push(this.#foreseen);
    const names = [...view.selections.keys()];
    this.#linked = routed.filter((each): each is Linked => each.target !== undefined);
    const links = this.#linked.map((each) => this.#linkFor(each, flowEntry));
    const current = new Set(links.map(({ source }) => source.id));
    for (const id of this.#links.keys()) if (!current.has(id)) this.#links.delete(id);
    this.#found = {
      links,
      leftOut: this.#leftOut(verdicts),
      blocked,
      unmatched: this.#options.flow.mirror.topics
        .filter((pattern) => !names.some(pattern.matches))
        .map(({ source }) => source),
    };
    // What is blocked may be mended by things that the view does not show, such as a new right or an owner that stops.
    this.#settledOn = blocked.length === 0 ? view.version : undefined;
  }

  #leftOut(verdicts: ReadonlyMap<string, Settled>): Refreshed['leftOut'] {
    const { selections, targetRegistry } = this.#view;
    const unselected = [...selections].flatMap(([topic, selection]) => {
      const isNews =
        selection.kind === 'not-listed' ||
        (selection.kind === 'internal' && listsExactly({ source: selection.pattern }, topic));
      return isNews ? { topic, reason: describeSelection(selection) } : [];
    });
    const deleted = targetRegistry.state
      .topics()
      .flatMap(([, entry]) => liveRoutes(entry))
      .filter((route) => ownerOf(route) === this.#options.journal && !selections.has(route.source.topic))
      .map((route) => ({ topic: route.source.topic, reason: 'the source no longer lists it. Its copy stays.' }));
    const kept = [...verdicts].flatMap(([topic, each]) =>
      each.kind === 'left-out' ? { topic, reason: each.reason } : [],
    );
    return [...kept, ...unselected, ...deleted];
  }

  #linkFor({ source, target, route }: Linked, flowEntry: FlowEntry | undefined): Link {
    const { flow, target: cluster } = this.#options;
    const [forwards, drops] = [route.carries.map(({ origin }) => origin), route.drops];

    const plain = {
      source: { name: source.name, id: source.id },
      target: { name: target.name, id: target.id },
      partitions: Math.min(source.partitions, target.partitions),
      journals: route.journals,
      startOffsets: route.startOffsets,
      maxBatchBytes: maxBatchBytes(target.settings),
      targetCompacted: isCompacted(target.settings),
      held: holdOn(route, flowEntry),
    } as const;
    const mark = JSON.stringify([plain, forwards, drops]);
    const before = this.#links.get(source.id);
    if (before?.mark === mark) return before.link;
    const link: Link = {
      ...plain,
      ownOrigin: originAt(route.source),
      forwards: new Set(forwards),
      drops: new Set(drops),
      compress: flow.mirror.compress,
      transform: transformFor(flow, route.source, { clusterId: cluster.id, topic: target.name }, cluster.runtime.clock),
    };
    this.#links.set(source.id, { link, mark });
    return link;
  }

  async #reviewed(signal: AbortSignal): Promise<Refreshed> {
    const { review } = this.#options;
    if (!review) return this.#found;
    const found: Refreshed = { ...this.#found, links: [], blocked: [...this.#found.blocked] };
    const reviewOne = async (link: Link) =>
      [link.source.name, await review(link, signal).catch(keepKferryError)] as const;
    for (const [topic, outcome] of await Promise.all(this.#found.links.map(reviewOne))) {
      if ('error' in outcome) found.blocked.push({ topic, error: outcome.error });
      else found.links.push(outcome);
    }
    return found;
  }

  /** The source holds the topics too, but is often not ours to write. */
  async #storeRulesInSource(signal: AbortSignal): Promise<void> {
    const { config, flow, source } = this.#options;
    const rules = rulesOf(config);
    const nowMs = source.runtime.clock.nowMs();
    if (rules.length === 0 || nowMs < this.#storeRulesAtMs) return;
    this.#storeRulesAtMs = nowMs + STORE_RULES_EVERY_MS;
    await this.#view.sourceRegistry.update((state) => storeRules(state, rules, flow.source.region), signal);
  }

  /** Work whose failure is worth one warning, and no reason to stop copying. */
  async #aside(what: keyof typeof CONSEQUENCES, work: () => Promise<void>): Promise<void> {
    const error = (await work().catch(keepKferryError))?.error;
    if (!error || this.#warnings.get(what) === error.code) return;
    this.#warnings.set(what, error.code);
    this.#options.log.warn(`${CONSEQUENCES[what]} ${error.message} ${error.remedy}`, { code: error.code });
  }
}

const CONSEQUENCES = {
  rules: 'The residency rules are not stored in the source, so a process with another config would not see them.',
  settings: 'Topic settings are not being kept in step.',
  acls: 'ACLs are not being copied.',
};

function notShown(topic: string, cluster: string): KferryError {
  return new KferryError({
    code: 'TOPIC_NOT_READY',
    message: `Cluster ${cluster} does not yet show the partitions of ${topic} that kferry asked for.`,
    remedy: "kferry keeps trying. If this lasts, check the cluster's controller.",
  });
}
