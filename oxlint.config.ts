import { readdirSync } from 'node:fs';
import { defineConfig } from 'oxlint';
import type { OxlintOverride } from 'oxlint';

interface Restriction {
  regex: string;
  message: string;
}

/** The engine's folders, lowest layer first. A folder imports only from the layers before its own. */
const ENGINE_LAYERS = [
  ['store', 'text'],
  ['connections'],
  ['scan', 'writes'],
  ['topics', 'messages', 'keys', 'consumers', 'produce'],
  ['dead-letters', 'admin'],
  ['findings'],
  ['checks', 'support'],
  ['api'],
];

/** The renderer's folders, lowest layer first: the kit, shared state, shared views, features, and what composes them. */
const RENDERER_LAYERS = ['ui', 'state', 'views', 'features', 'app'];
const FEATURES = readdirSync(new URL('renderer/features', import.meta.url));

function noFolders(folders: string[], message: string): Restriction {
  return { regex: `^(\\.\\./)+(electron/)?(${folders.join('|')})/`, message };
}

function restrict(files: string, ...patterns: Restriction[]): OxlintOverride {
  return { files: [files], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

const OUTSIDE = ['renderer', 'build', 'e2e'];
const CALLERS = ['shell', 'cli', ...OUTSIDE];
const NO_ELECTRON = { regex: '^electron(/|$)', message: 'Only electron/shell imports Electron.' };
const NO_ADAPTERS = {
  regex: '^(\\.\\./)+brokers/[^/]+/',
  message: 'Reach brokers through brokers/adapter.ts and the registry.',
};
const NO_WRITE_PERMIT = {
  regex: '/write-permit\\.ts$',
  message: "Only the write gate makes a permit. Use the running job's.",
};
const ENGINE_RESTRICTIONS = [
  { regex: '/store/store-(thread|file)', message: 'SQL for weir.db belongs in a table of engine/store/tables.' },
  NO_ELECTRON,
  NO_ADAPTERS,
  noFolders([...CALLERS, 'pulsar-client'], 'The engine knows only the adapter interface.'),
];

const engineLayers = ENGINE_LAYERS.flatMap((layer, index) =>
  layer.map((folder) => {
    const others = ENGINE_LAYERS.slice(index).flatMap((folders) => folders.filter((other) => other !== folder));
    const layering = others.length > 0 ? [noFolders(others, `engine/${folder} imports only from lower layers.`)] : [];
    const writing = folder === 'writes' ? [] : [NO_WRITE_PERMIT];
    return restrict(`electron/engine/${folder}/**`, ...ENGINE_RESTRICTIONS, ...layering, ...writing);
  }),
);

const ONLY_SHARED = {
  regex: '^(node:|electron$)|^(\\.\\./)+(electron|build|e2e)/',
  message: 'The renderer imports only shared/.',
};

function noHigherLayers(folder: string): Restriction[] {
  const higher = RENDERER_LAYERS.slice(RENDERER_LAYERS.indexOf(folder) + 1);
  return higher.length > 0 ? [noFolders(higher, `renderer/${folder} imports only from lower layers.`)] : [];
}

const rendererLayers = RENDERER_LAYERS.map((folder) =>
  restrict(`renderer/${folder}/**`, ONLY_SHARED, ...noHigherLayers(folder)),
);

const rendererFeatures = FEATURES.map((feature) =>
  restrict(
    `renderer/features/${feature}/**`,
    ONLY_SHARED,
    ...noHigherLayers('features'),
    noFolders(
      ['features', ...FEATURES.filter((other) => other !== feature)],
      'A feature imports no other. Share through state/ or views/, or compose them in app/.',
    ),
  ),
);

export default defineConfig({
  plugins: ['typescript', 'unicorn', 'oxc', 'import', 'react'],
  jsPlugins: ['./build/lint/dropped-errors.ts'],
  categories: { correctness: 'error' },
  ignorePatterns: ['dist', 'test-results'],
  rules: {
    eqeqeq: ['error', 'always', { null: 'ignore' }],
    'no-var': 'error',
    'prefer-const': 'error',
    'no-warning-comments': 'error',
    'import/no-cycle': ['error', { ignoreTypes: false }],
    'typescript/no-explicit-any': 'error',
    'typescript/no-misused-promises': 'error',
    'typescript/only-throw-error': 'error',
    'typescript/ban-ts-comment': 'error',
    'unicorn/prefer-node-protocol': 'error',
  },
  // Of the overrides that match a file, the last one sets all its restrictions.
  overrides: [
    restrict(
      'shared/**',
      { regex: '^(node:|electron$|react)', message: 'shared/ runs in every runtime.' },
      noFolders(['electron', ...OUTSIDE], 'shared/ imports no other layer.'),
    ),
    {
      files: ['renderer/**'],
      rules: {
        'react/rules-of-hooks': 'error',
        'react/no-danger': 'error',
      },
    },
    restrict('renderer/*/**', { regex: '.', message: 'Give this folder a place in RENDERER_LAYERS.' }),
    restrict('renderer/*', ONLY_SHARED),
    ...rendererLayers,
    ...rendererFeatures,
    restrict(
      'electron/shell/**',
      NO_ADAPTERS,
      NO_WRITE_PERMIT,
      noFolders(['pulsar-client', ...OUTSIDE], 'The shell goes through the engine.'),
    ),
    restrict(
      'electron/cli/**',
      NO_ELECTRON,
      NO_ADAPTERS,
      NO_WRITE_PERMIT,
      noFolders(['shell', 'pulsar-client', ...OUTSIDE], 'The command line goes through the engine.'),
    ),
    restrict('electron/engine/**', { regex: '.', message: 'Give this folder a place in ENGINE_LAYERS.' }),
    ...engineLayers,
    restrict(
      'electron/brokers/**',
      NO_ELECTRON,
      noFolders([...CALLERS, 'engine', 'sandbox'], 'An adapter knows nothing of the layers above it.'),
    ),
    restrict(
      'electron/sandbox/**',
      NO_ELECTRON,
      noFolders([...CALLERS, 'engine', 'brokers'], 'The sandbox uses only the Pulsar client.'),
    ),
    restrict(
      'electron/pulsar-client/**',
      NO_ELECTRON,
      noFolders([...CALLERS, 'engine', 'brokers', 'sandbox'], 'The Pulsar client stands alone.'),
    ),
    restrict(
      'electron/{codecs,net,async}/**',
      NO_ELECTRON,
      noFolders(
        [...CALLERS, 'engine', 'brokers', 'sandbox', 'pulsar-client'],
        'The lowest layer imports nothing above it.',
      ),
    ),
    restrict('electron/log/**', NO_ELECTRON, {
      regex: '^\\.\\./[^.]',
      message: 'Every layer logs, so the log imports only shared/.',
    }),
    { files: ['{electron,renderer,shared}/**'], rules: { 'weir/no-dropped-error': 'error' } },
    { files: ['**/*.test.{ts,tsx}'], rules: { 'no-restricted-imports': 'off', 'weir/no-dropped-error': 'off' } },
    { files: ['e2e/**'], rules: { 'no-empty-pattern': 'off' } },
  ],
});
