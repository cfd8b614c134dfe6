export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? noun : plural}`;
}

export function backlogText({ backlog, unit }: { backlog: number; unit: string }): string {
  return counted(backlog, unit === 'entries' ? 'entry' : unit.slice(0, -1), unit);
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
