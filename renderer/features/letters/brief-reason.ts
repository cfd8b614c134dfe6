/** The package or namespace before an exception's class, as Java and .NET print it. */
const PACKAGE = /(?<![\w.$])(?:[A-Za-z_]\w*\.)+(?=[A-Z][\w$]*(?:Exception|Error)\b)/g;

/** A reason's first line, for a narrow place, where a package name would leave room for nothing else. */
export function briefReason(reason: string): string {
  return reason.split('\n', 1)[0]!.replace(PACKAGE, '');
}
