// Outlives a sandbox's owner by a moment, however that ends, to kill its JVMs and remove its folder.
// Each input line lists the JVMs now alive. A frozen JVM cannot see its own input close, so it must be killed.
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';

let alive = [];
for await (const line of createInterface({ input: process.stdin })) alive = JSON.parse(line);
for (const pid of alive) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It saw its input close first.
  }
}
rmSync(process.argv[2], { recursive: true, force: true, maxRetries: 10 });
