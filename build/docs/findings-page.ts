import { FINDING_DESCRIPTIONS } from '../../electron/engine/findings/descriptions.ts';
import { RULES } from '../../electron/engine/findings/evaluate.ts';
import type { FindingCode } from '../../shared/model/finding.ts';

const INTRODUCTION = `# Findings

<!-- Generated from the rules. See CONTRIBUTING.md. -->

The Overview and \`weir doctor\` [report these](../guides/monitor.md). The **patience** is how long a state must last to count:
30 s in the window, and \`--patience\` on the command line.`;

function section(code: FindingCode): string {
  const { when, severity, fix, appliesTo } = FINDING_DESCRIPTIONS[code];
  return `## ${code}\n\n${when}\n\n- **Severity:** ${severity}\n- **Fix:** ${fix}\n- **Applies to:** ${appliesTo}`;
}

/** The whole of docs/reference/findings.md. */
export function findingsPage(): string {
  return `${[INTRODUCTION, ...RULES.map(({ code }) => section(code))].join('\n\n')}\n`;
}
