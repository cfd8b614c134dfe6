#!/usr/bin/env node
// Must parse on old versions of Node, to be able to say that they are too old.
import module from 'node:module';
import { existsSync } from 'node:fs';

const OLDEST_NODE = 24;
const cli = new URL(`../${process.env.WEIR_DIST || 'dist'}/cli.js`, import.meta.url);

function refuse(message) {
  const json = JSON.stringify({ error: { code: 'SETUP_FAILED', message } });
  console.error(process.argv.includes('--json') ? json : `weir: ${message}`);
  process.exitCode = 3;
}

if (parseInt(process.versions.node, 10) < OLDEST_NODE) {
  refuse(
    `Node ${OLDEST_NODE} or later is needed, and this is ${process.versions.node}. ` +
      'In a checkout, "npm run -s weir -- ARGS" brings its own.',
  );
} else if (existsSync(cli)) {
  module.enableCompileCache();
  void import(cli.href);
} else {
  refuse('Weir has not been built yet. Run "npm run build".');
}
