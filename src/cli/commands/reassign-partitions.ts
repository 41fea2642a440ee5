import { type CommandDefinition, examples } from '../command.ts';
import { type Given, Misuse } from '../stand-ins/arguments.ts';
import { type Script, standIn } from '../stand-ins/script.ts';

const PLAN = 'reassignment-json-file';
const CONTROLLER = 'bootstrap-controller';
const ALWAYS = ['bootstrap-server', 'command-config', 'cluster'];

const ACTIONS = {
  generate: {
    needs: ['topics-to-move-json-file', 'broker-list'],
    takes: ['disable-rack-aware'],
    load: () => import('../stand-ins/reassign/generate.ts'),
  },
  execute: {
    needs: [PLAN],
    takes: [
      'additional',
      'throttle',
      'replica-alter-log-dirs-throttle',
      'timeout',
      'disallow-replication-factor-change',
    ],
    load: () => import('../stand-ins/reassign/execute.ts'),
  },
  verify: { needs: [PLAN], takes: ['preserve-throttles'], load: () => import('../stand-ins/reassign/verify.ts') },
  cancel: {
    needs: [PLAN],
    takes: [CONTROLLER, 'preserve-throttles', 'timeout'],
    load: () => import('../stand-ins/reassign/cancel.ts'),
  },
  list: { needs: [], takes: [CONTROLLER], load: () => import('../stand-ins/reassign/list.ts') },
};

function actionOf(given: Given) {
  const names = Object.keys(ACTIONS) as (keyof typeof ACTIONS)[];
  return given.action(names, names.map((name) => `--${name}`).join(', '));
}

const script: Script = {
  flags: {
    '--generate': 'print the assignment of some topics, and the one that spreads them with the least movement',
    '--execute': 'start the moves in a file, and return',
    '--verify': 'show how far the moves in a file are, and clear their throttles once they have ended',
    '--cancel': 'cancel the moves in a file, and clear their throttles',
    '--list': 'show the moves that are running',
    '--bootstrap-controller <address>': 'HOST:PORT of a controller, in place of a broker, for --cancel and --list',
    '--topics-to-move-json-file <file>': 'the topics in {"version":1,"topics":[{"topic":"orders"}]}',
    '--broker-list <ids>': 'the brokers to spread them over, as in 1,2,3',
    '--disable-rack-aware': "ignore the brokers' racks",
    '--reassignment-json-file <file>': 'the moves, in the form that --generate prints',
    '--additional': 'start although other moves are running, or change the throttle of these',
    '--throttle <bytes>': 'the most that a broker copies to or from others in a second',
    '--replica-alter-log-dirs-throttle <bytes>': 'the most that a broker copies between its disks in a second',
    '--disallow-replication-factor-change': "refuse a file that changes a partition's number of replicas",
    '--preserve-throttles': 'leave the throttles as they are',
    '--timeout <ms>': 'how long to wait for moves between log dirs to start (default: 10000)',
  },
  check({ given, namesCluster }) {
    const action = actionOf(given);
    if (given.has(CONTROLLER) && given.has('bootstrap-server')) {
      throw new Misuse("Please don't specify both --bootstrap-server and --bootstrap-controller");
    }
    if (!given.has(CONTROLLER) && !namesCluster) {
      throw new Misuse('Please specify either --bootstrap-server or --bootstrap-controller');
    }
    const { needs, takes } = ACTIONS[action];
    for (const name of needs) given.require(name);
    const allowed = new Set([action, ...ALWAYS, ...needs, ...takes]);
    const other = given.names.find((name) => !allowed.has(name));
    if (other) throw new Misuse(`Option "[${other}]" can't be used with action "[${action}]"`);
  },
  run: async (session) => (await ACTIONS[actionOf(session.given)].load()).run(session),
  complain: (session, message) => session.print(`Error: ${message}`),
};

const start = 'kferry reassign-partitions --bootstrap-server localhost:9092';

const reassignPartitions: CommandDefinition = (command, cli) =>
  standIn(command, cli, script).addHelpText(
    'after',
    examples(
      `${start} --generate --topics-to-move-json-file topics.json --broker-list 1,2,3,4,5`,
      `${start} --execute --reassignment-json-file plan.json --throttle 50000000`,
      `${start} --verify --reassignment-json-file plan.json`,
    ),
  );

export default reassignPartitions;
