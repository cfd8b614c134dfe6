import { expect, test } from 'vitest';
import { isClusterCapability } from './cluster-capabilities.ts';
import { CAPABILITY_NAMES } from './topic.ts';

test("no topic's capability has the name of a cluster's, since an operation declares either by its name alone", () => {
  expect(CAPABILITY_NAMES.filter(isClusterCapability)).toEqual([]);
});
