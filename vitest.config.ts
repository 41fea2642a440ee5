import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // Node runs TypeScript itself, so tests load the same modules as the product does.
    experimental: { viteModuleRunner: false },
    maxWorkers: 2,
    projects: [
      {
        extends: true,
        test: { name: 'unit', include: ['src/**/*.test.ts', 'test/cli/**/*.test.ts'], testTimeout: 60_000 },
      },
      { extends: true, test: { name: 'sim', include: ['test/sim/**/*.test.ts'], testTimeout: 180_000 } },
      {
        extends: true,
        test: { name: 'live', include: ['test/live/**/*.test.ts'], testTimeout: 180_000, hookTimeout: 300_000 },
      },
    ],
  },
});
