export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? noun : plural}`;
}

export function backlogText({ backlog, unit }: { backlog: number; unit: 'entries' | 'messages' }): string {
  return counted(backlog, unit === 'entries' ? 'entry' : 'message', unit);
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
