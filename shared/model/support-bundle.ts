import type { ErrorTrace } from './error-trace.ts';

export interface StoreHealth {
  /** `newer` was written by a later Weir. */
  state: 'sound' | 'absent' | 'damaged' | 'newer' | 'unreadable';
  format: number | null;
  /** The newest format that this Weir reads. */
  knownFormat: number;
  rowsByTable: Record<string, number> | null;
  /** The store's own files, among them any that were set aside as damaged. */
  bytesByFile: Record<string, number>;
  error?: ErrorTrace;
}

/** A section that could not be read says so, and the rest of the bundle is still made. */
export type BundleSection<T> = T | { leftOut: string; error?: ErrorTrace };

/** What a user sends with a report of a fault. Each section is built from a list of what it may hold. */
export interface SupportBundle {
  /** The format's version. */
  weirSupportBundle: number;
  about: string;
  createdAt: string;
  versions: Record<string, string>;
  platform: Record<string, string | number>;
  store: StoreHealth;
  settings: BundleSection<object>;
  connections: BundleSection<object[]>;
  /** Newest first. */
  jobs: BundleSection<object[]>;
  log: BundleSection<{ olderLines: number; unreadableLines: number; lines: object[] }>;
}

/** Indented JSON, except that each line of the log stays one line. */
export function formatBundle(bundle: SupportBundle): string {
  const logLines = new Set<unknown>('lines' in bundle.log ? bundle.log.lines : []);
  const format = (value: unknown, indent: string): string => {
    if (typeof value !== 'object' || value === null || logLines.has(value)) return JSON.stringify(value);
    const inner = `${indent}  `;
    const [open, close] = Array.isArray(value) ? '[]' : '{}';
    const members = Object.entries(value)
      .filter(([, member]) => member !== undefined)
      .map(([name, member]) => `${inner}${open === '{' ? `${JSON.stringify(name)}: ` : ''}${format(member, inner)}`);
    return members.length === 0 ? `${open}${close}` : `${open}\n${members.join(',\n')}\n${indent}${close}`;
  };
  // Names come from brokers, and the file is meant to be read, perhaps in a terminal.
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${format(bundle, '').replace(/[^\n -~]/g, escape)}\n`;
}

export function bundleFileName(now: Date): string {
  return `weir-support-${now.toISOString().replace(/[-:]|\.\d+/g, '')}.json`;
}
