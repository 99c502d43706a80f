// What names a container image: the spec's field, or HTCondor's own submit commands.

/** An image that a submit command names. */
export interface NamedImage {
  command: 'container_image' | 'docker_image' | 'SingularityImage';
  image: string;
}

const IMAGE_COMMANDS: [RegExp, NamedImage['command']][] = [
  [/^(container_?image)$/i, 'container_image'],
  [/^(docker_?image)$/i, 'docker_image'],
  [/^(\+|my\.)SingularityImage$/i, 'SingularityImage'],
];

/** The start of the message with which a job is held if its image does not start. */
export const IMAGE_DOES_NOT_START = 'The container image could not be started';

export function imageCommandOf(key: string): NamedImage['command'] | undefined {
  return IMAGE_COMMANDS.find(([pattern]) => pattern.test(key))?.[1];
}

/** The last command counts, as in a submit file. */
export function imageNamedIn(commands: [string, string][]): NamedImage | undefined {
  const [key = '', value = ''] = commands.findLast(([each]) => imageCommandOf(each)) ?? [];
  const command = imageCommandOf(key);
  const image = value.trim().replace(/^"(.*)"$/, '$1');
  if (!command || !image) return undefined;
  return { command, image: command === 'docker_image' ? image.replace(/^(docker:\/\/)?/, 'docker://') : image };
}

/** Whether the commands say that the execute hosts have the image already. */
export function keepsImageInPlace(commands: [string, string][]): boolean {
  const value = commands.findLast(([key]) => /^transfer_?container$/i.test(key))?.[1] ?? '';
  return /^\s*(f|n|0)/i.test(value);
}

export function schemeOf(image: string): string | undefined {
  return /^([a-z][a-z0-9+.-]*):\/\//i.exec(image)?.[1];
}

/** CVMFS is mounted by the execute hosts, and often not by the submit host. */
export function isRemoteImage(image: string): boolean {
  return schemeOf(image) !== undefined || image.startsWith('/cvmfs/');
}

/** The image's name among a unit's files. launcher.sh knows it by its first words. */
export function imageFileName(container: string): string {
  return `the image ${container}`;
}

/** Whether an image has its own file at this path, whatever the submit host has there. */
export function belongsToImage(file: string): boolean {
  return /^\/(usr|s?bin|lib(64)?|etc|opt)\//.test(file);
}
