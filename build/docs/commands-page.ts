import { Help } from 'commander';
import type { Command, Option } from 'commander';
import { accessHelp } from '../../electron/cli/connection-flags.ts';
import { capitalised } from '../../shared/model/vocabulary.ts';

const help = new Help();
/** A flag that this many commands share, with the same meaning, is explained once. */
const SHARED_FROM = 3;

const INTRODUCTION = `# Commands

<!-- Generated from the commands. See CONTRIBUTING.md. -->

\`weir COMMAND --help\` prints the same. A topic is its full name, or a short one such as \`orders\` or \`shop/orders\` where that is
unambiguous. An \`<x>\` is a [place or time](places.md). [Output for scripts](scripting.md) has the JSON fields and exit statuses.`;

function descendants(command: Command): Command[] {
  return command.commands.flatMap((child) => [child, ...descendants(child)]);
}

function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}

function optionsOf(command: Command): Option[] {
  return command.options.filter(({ hidden }) => !hidden);
}

function row(option: Option): string {
  const cells = [`\`${option.flags}\``, capitalised(help.optionDescription(option)).replaceAll('*', '\\*')];
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
}

function table(rows: string[]): string {
  return ['| Flag | Meaning |', '|---|---|', ...rows].join('\n');
}

/** Only a flag's commonest meaning is shared. A command in which it means something else explains it itself. */
function sharedRows(commands: Command[]): Set<string> {
  const byFlag = Map.groupBy(commands.flatMap(optionsOf), ({ long }) => long);
  const shared = new Set<string>();
  for (const uses of byFlag.values()) {
    const [commonest] = [...Map.groupBy(uses, row)].sort(([, one], [, other]) => other.length - one.length);
    if (commonest && commonest[1].length >= SHARED_FROM) shared.add(commonest[0]);
  }
  return shared;
}

function section(command: Command, shared: Set<string>): string {
  const usage = command.registeredArguments.map((argument) => {
    const name = `${argument.name()}${argument.variadic ? '...' : ''}`;
    return argument.required ? `<${name}>` : `[${name}]`;
  });
  const own = optionsOf(command)
    .map(row)
    .filter((line) => !shared.has(line));
  const common = optionsOf(command).filter((option) => shared.has(row(option)));
  const level = command.parent?.parent ? '###' : '##';
  const paragraphs = [
    `${level} \`${[pathOf(command), ...usage].join(' ')}\``,
    `${capitalised(command.description())}.`,
  ];
  if (own.length > 0) paragraphs.push(table(own));
  if (common.length > 0)
    paragraphs.push(`[Shared flags](#shared-flags): \`${common.map(({ long }) => long).join(' ')}\``);
  return paragraphs.join('\n\n');
}

/** The whole of docs/reference/commands.md. */
export function commandsPage(program: Command): string {
  const commands = descendants(program);
  const shared = sharedRows(commands);
  const sections = [
    INTRODUCTION,
    '## Flags of every command',
    table(optionsOf(program).map(row)),
    '### Signing in, TLS and tunnels',
    `\`\`\`text${accessHelp()}\n\`\`\``,
    ...commands.map((command) => section(command, shared)),
    '## Shared flags',
    table([...shared]),
  ];
  return `${sections.join('\n\n')}\n`;
}
