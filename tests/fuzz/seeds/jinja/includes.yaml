{% if path_exists('part.yaml') %}
{{include_text('part.yaml', depth=3)}}
{% endif %}
one: {{include('part.yaml', 'base.sizes')}}
all: {{include_all('*.yaml')}}
tagged: !include part.yaml
merged:
  <<<: [*base]
  sizes: [3]
  words: !nomerge {b: 2}
%%
base: &base
  sizes: [1, {{depth | default(2)}}]
  words: {a: 1}
