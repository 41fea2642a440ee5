import { connect } from '../../../src/config/connect.ts';
import type { Cluster } from '../../../src/kafka/cluster.ts';
import { ModelCluster, type Traits } from '../model/cluster.ts';
import { Dice } from './dice.ts';
import { Network } from './network.ts';
import { Process } from './process.ts';
import { Timeline } from './timeline.ts';

/** Time, a network, and whatever clusters and processes a story adds. The seed decides everything in it. */
export class World {
  readonly timeline = new Timeline();
  readonly dice: Dice;
  readonly network: Network;

  constructor(seed: number) {
    this.dice = new Dice(seed);
    this.network = new Network(this.timeline, this.dice.fork());
  }

  addCluster(name: string, traits?: Partial<Traits>): ModelCluster {
    return new ModelCluster(name, this.network, traits);
  }

  addProcess(name: string): Process {
    return new Process(name, this.timeline, this.dice.fork());
  }

  connect({ name, bootstrap }: ModelCluster, client: Process): Promise<Cluster> {
    return connect({ name, bootstrap }, { runtime: this.network.runtimeOf(client) });
  }
}
