import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

/** Where this process's id means this process. Containers can share a host name and a store, and not their process ids. */
export function processSpace(): string {
  try {
    return `${hostname()} ${readlinkSync('/proc/self/ns/pid')}`;
  } catch {
    // Only Linux has such namespaces.
    return hostname();
  }
}
