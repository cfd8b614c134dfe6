import type { Command } from 'commander';
import { addAuditCommands } from './commands/audit.ts';
import { addCheckCommand } from './commands/check.ts';
import { addClusterCommands } from './commands/cluster.ts';
import { addConnectionCommands } from './commands/connection.ts';
import { addDeadLetterCommands } from './commands/dlq.ts';
import { addConsumerCommands } from './commands/consumers.ts';
import { addDoctorCommand } from './commands/doctor.ts';
import { addKeyCommands } from './commands/keys.ts';
import { addManageCommands } from './commands/manage.ts';
import { addProduceCommand } from './commands/produce.ts';
import { addReadCommand } from './commands/read.ts';
import { addRequestCommand } from './commands/request.ts';
import { addSandboxCommand } from './commands/sandbox.ts';
import { addSchemaCommands } from './commands/schema.ts';
import { addSearchCommands } from './commands/search.ts';
import { addSupportBundleCommand } from './commands/support-bundle.ts';
import { addTopicCommands } from './commands/topics.ts';
import { addTransactionCommands } from './commands/transactions.ts';
import type { Invocation } from './invocation.ts';

/** In the order of `--help` and of the reference. */
const COMMANDS = [
  addTopicCommands,
  addReadCommand,
  addSearchCommands,
  addKeyCommands,
  addConsumerCommands,
  addTransactionCommands,
  addDoctorCommand,
  addSchemaCommands,
  addManageCommands,
  addProduceCommand,
  addRequestCommand,
  addDeadLetterCommands,
  addCheckCommand,
  addAuditCommands,
  addClusterCommands,
  addConnectionCommands,
  addSandboxCommand,
  addSupportBundleCommand,
];

export function addCommands(program: Command, invocation: Invocation): void {
  for (const addCommand of COMMANDS) addCommand(program, invocation);
}
