import { join } from 'node:path';
import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';
import { DIST, inProject } from './build/project.ts';

export default defineConfig({
  root: inProject('renderer'),
  base: './',
  plugins: [react()],
  build: {
    outDir: join(DIST, 'renderer'),
    emptyOutDir: true,
    target: 'esnext',
    // The page's content security policy allows no data: URLs.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    // The page loads from disk, where size on the wire means nothing.
    reportCompressedSize: false,
    chunkSizeWarningLimit: 2000,
  },
});
