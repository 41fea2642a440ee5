// Loaded into each worker. Each SIGUSR2 makes its wall clock jump: to ten days behind, to ten ahead, and back.

const DAY_MS = 86_400_000;
const SKEWS_MS = [0, -10 * DAY_MS, 10 * DAY_MS];
const trueNow = Date.now;
let jumps = 0;

process.on('SIGUSR2', () => jumps++);
Date.now = () => trueNow() + SKEWS_MS[jumps % SKEWS_MS.length]!;
