import type { Command } from 'commander';
import { nameOf } from '../../shared/input/validate.ts';
import type { InvalidField } from '../../shared/input/validate.ts';

interface TypedArgument {
  /** As the help writes it: `--parts` or `<topic>`. */
  label: string;
  attribute: string;
  value: unknown;
}

function typedArguments(command: Command): TypedArgument[] {
  const flags = command.options
    .filter((option) => command.getOptionValueSource(option.attributeName()) === 'cli')
    .map((option) => ({
      label: `--${option.name()}`,
      attribute: option.attributeName(),
      value: command.getOptionValue(option.attributeName()) as unknown,
    }));
  const operands = command.registeredArguments.map((argument, index) => ({
    label: `<${argument.name()}>`,
    attribute: argument.name(),
    value: command.processedArgs[index] as unknown,
  }));
  return [...flags, ...operands, ...(command.parent ? typedArguments(command.parent) : [])];
}

/**
 * The flag or operand that an operation's field came from. Their names often differ, as `--admin` and `adminUrl` do, so it
 * is found by the refused value first. Undefined where that leaves a doubt.
 */
export function flagFor(command: Command, field: InvalidField, value: unknown): string | undefined {
  const typed = typedArguments(command);
  const sources = typed.filter((each) => value !== undefined && [each.value].flat().includes(value));
  if (sources.length === 1) return sources[0]?.label;
  return (sources.length > 0 ? sources : typed).find(({ attribute }) => attribute === nameOf(field))?.label;
}
