import { expect, test } from 'vitest';
import { jsonRecords } from '../../src/results/json-records.ts';
import { shapeOf } from '../../src/results/json-shape.ts';

const TEXTS = [
  '{"a": 1.10, "b": {"c": "x", "10": -1e-3}}\n',
  '{"a": NaN, "b": {"c": "", "10": 12345678901234567890}}\n',
  '{"a": "1", "b": {"c": "x", "10": 2}}\n',
  '{"a": 01, "b": {"c": "x", "10": 2}}\n',
  '{"a": 1, "b": {"c": "x\\n\\"", "10": 2}}\n',
  '{"a": 1, "b": {"c": "x", "10": 2}}\n{"a": 1}',
  '{"a": 1, "b": 1, "a": 1}',
  '{"a": 1, "b": 2, "a": 3}',
  '{"a": [1]}',
  '{"a": [2]}',
  '{"a": 1, "a": 2, "b": null}',
  '{"a.b": 1, "a": {"b": 2}, "(\\"": {}}',
  '{"axb": 1, "a": {"b": 2}, "(\\"": {}}',
  '{1: 2}',
  '{}',
  '7',
];

test('a text that fits the shape of another gives the record that parsing it would', () => {
  expect(shapeOf(TEXTS[0])(TEXTS[1])).toBeDefined();
  for (const shape of TEXTS.map(shapeOf)) {
    for (const text of TEXTS) {
      const record = shape(text);
      if (record) expect([[...record]], text).toStrictEqual(jsonRecords(text, 'r')?.map((fields) => [...fields]));
    }
  }
});
