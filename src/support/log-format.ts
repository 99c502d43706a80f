export const LOG_LEVELS = ['critical', 'error', 'warning', 'notice', 'info', 'debug'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** A level's name in any case, or its syslog number. */
export function parseLogLevel(text: string): LogLevel | undefined {
  if (/^[0-7]$/.test(text)) return LOG_LEVELS[Math.max(0, Number(text) - 2)];
  return LOG_LEVELS.find((level) => level === text.toLowerCase());
}

export function reaches(level: LogLevel, threshold: LogLevel): boolean {
  return LOG_LEVELS.indexOf(level) <= LOG_LEVELS.indexOf(threshold);
}

export function capitalize(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/** `YYYY-MM-DD HH:MM:SS` in local time, as both DC-API and HTCondor write it. */
export function timestamp(time: Date): string {
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

export function oneLine(text: string): string {
  return text.replace(/\s*[\x00-\x1f\x7f-\x9f]+\s*/g, ' ').trim();
}

export function logLine(level: LogLevel, text: string): string {
  return `${timestamp(new Date())} [${capitalize(level)}] ${oneLine(text)}\n`;
}
