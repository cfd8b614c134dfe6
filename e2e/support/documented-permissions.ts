import { readFileSync } from 'node:fs';
import { inProject } from '../../build/project.ts';

export interface DocumentedPermission {
  task: string;
  operation: string;
  on: string;
}

/** The table under "Permissions" on a broker's page, so that tests grant what users are told to. */
export function documentedPermissions(broker: string): DocumentedPermission[] {
  const page = readFileSync(inProject(`docs/brokers/${broker}.md`), 'utf8');
  const table = /^## Permissions\n[^|]*((?:\|.*\n)+)/m.exec(page)![1]!;
  let task = '';
  return table
    .trim()
    .split('\n')
    .slice(2)
    .flatMap((row) => {
      const [, own, operations, on] = row.split('|').map((cell) => cell.trim().replaceAll('`', ''));
      task = own || task;
      return operations!.split(', ').map((operation) => ({ task, operation, on: on! }));
    });
}
