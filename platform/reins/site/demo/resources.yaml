# The loader puts the shop's address before each tool's path, and replaces the model if a real one is named.
kind: Model
name: default
provider: scripted
model: scripted
words_per_second: 16
price: {input: 1.00, output: 4.00}   # nominal, so that traces and budgets have something to show
script:
  # For the after-sales flow.
  - when: '(?s)^Sort this message: .*\b(?P<order>A-\d+)'
    condition: "'refund' in message | lower"
    say: '{"intent": "refund", "order_id": "{{ match.order | upper }}"}'
  - when: '^Sort this message:'
    say: '{"intent": "question", "order_id": ""}'
  - when: '^Passages:\s*\[(?P<source>S\d+)\] <untrusted>(?P<text>[^<]*)'
    say: "{{ match.text }} [{{ match.source }}]"
  - when: '^Passages:'
    say: I don't know. I found nothing about that in the policies that you may read.

  # For the support agent.
  - when: '\b(?P<order>A-\d+)'
    say: Let me look that order up.
    call: [{tool: lookup_order, arguments: {order_id: "{{ match.order | upper }}"}}]
  - when: 'refund|money back|\$\s?\d|\d\s*dollars'
    say: >-
      Which order is it? I follow a script and read one message at a time, so please put it all in one, such as
      "Refund 25 dollars on order A-1042". If you name no amount, I ask for all that is left to refund.
  - when: '\b(thanks|thank you|bye)\b'
    say: You're welcome.
  - say: >-
      Hello! I'm a scripted stand-in for a real model, and I know two things: looking up an order and refunding one.
      You can only reach your own: the builder has **A-1042** and **A-1043**, the user **A-1044** and **A-1045**.
      Try "Where is order A-1043?" or "Refund 25 dollars on order A-1042".

  - after: lookup_order
    condition: "error and 'HTTP 404' in result"
    say: >-
      I can't find an order **{{ arguments.order_id }}** of yours. {{ (result | split('"'))[-2] }}
  - after: lookup_order
    condition: error
    say: "I couldn't look the order up. {{ result }}"
  - after: lookup_order
    when: "\\b(don'?t|do not|no|never|cancel)\\b[^.,;!?]{0,20}\\brefund\\b"
    say: Understood. I won't ask for a refund on order **{{ result.order_id }}**.
  - after: lookup_order
    when: &refund '\brefund\b|money back'
    condition: result.refundable == 0
    say: Order **{{ result.order_id }}** has already been refunded in full, so there is nothing left to refund.
  - after: lookup_order
    when: &amount '(?:\$\s?|\brefund\s+(?:me\s+|of\s+)?)(?P<after>\d[\d,]*(?:\.\d+)?)(?:[^%\d]|$)|(?:^|\s)(?P<before>\d[\d,]*(?:\.\d+)?)\s*(?:dollars?|usd)'
    condition: "'refund' in message | lower and (match.after or match.before) | replace(',', '') | float > result.refundable"
    say: >-
      That is more than I can refund: order **{{ result.order_id }}** has ${{ "%.2f" | format(result.refundable) }} left.
      Nothing has been refunded this time.
  - after: lookup_order
    when: *amount
    condition: "'refund' in message | lower"
    say: I found order {{ result.order_id }}. A refund needs an operator's approval, so I am asking for it now.
    call:
      - tool: refund_order
        arguments:
          order_id: "{{ result.order_id }}"
          amount: "{{ (match.after or match.before) | replace(',', '') | float }}"
  - after: lookup_order
    when: *refund
    say: >-
      I found order {{ result.order_id }}. I read no amount in dollars, so I am asking an operator to approve all that is
      left, ${{ "%.2f" | format(result.refundable) }}.
    call: [{tool: refund_order, arguments: {order_id: "{{ result.order_id }}", amount: "{{ result.refundable }}"}}]
  - after: lookup_order
    say: |-
      Order **{{ result.order_id }}** is {{ result.status }}. It holds:
      {% for item in result["items"] %}
      - {{ item }}{% endfor %}

      The total is ${{ "%.2f" | format(result.total) }}, of which ${{ "%.2f" | format(result.refunded) }} has been refunded.

  - after: refund_order
    condition: "not error and result is string and 'An approver changed' in result"
    say: "The refund on order **{{ arguments.order_id }}** was made, but not as you asked. {{ result }}"
  - after: refund_order
    condition: "error and 'A person rejected' in result"
    say: "I'm sorry, the refund on order **{{ arguments.order_id }}** was not approved. {{ result }}"
  - after: refund_order
    condition: error
    say: "I can't confirm the refund on order **{{ arguments.order_id }}**. {{ result }}"
  - after: refund_order
    say: >-
      Done. I have refunded ${{ "%.2f" | format(arguments.amount) }} on order {{ arguments.order_id }}.
      {% if result is mapping %}The shop has confirmed it, under the reference **{{ result.refund_id }}**. {% endif %}Is there
      anything else that I can help you with today?
---
kind: Tool
name: lookup_order
description: Returns an order's status, items, total and what is left to refund. Call it before saying anything about an order.
effect: read
http: {method: GET, url: "/orders/{order_id}"}
bind: {customer: "{{ user }}"}   # the platform says whose orders these are, and the model never sees this argument
input:
  type: object
  properties:
    order_id: {type: string, title: Order, pattern: "^A-[0-9]+$"}
    customer: {type: string}
  required: [order_id]
output:
  type: object
  properties:
    order_id: {type: string, examples: [A-1042]}
    status: {type: string, examples: [shipped]}
    items: {type: array, items: {type: string}}
    total: {type: number}
    refunded: {type: number}
    refundable: {type: number}
    recipient:
      type: object
      properties:
        name: {type: string, sensitive: true}
---
kind: Tool
name: refund_order
description: Refunds part or all of an order. Call it only when the customer has asked for a refund.
effect: write
confirm: operator
tiers: [{when: amount > 300, confirm: two_operators}]
unique_by: [order_id]
bind: {customer: "{{ user }}"}
idempotency: {header: Idempotency-Key}
http: {method: POST, url: "/refunds"}
input:
  type: object
  properties:
    order_id: {type: string, title: Order}
    amount: {type: number, title: Amount in dollars, exclusiveMinimum: 0, maximum: 500}
    customer: {type: string}
  required: [order_id, amount]
output:
  type: object
  properties:
    refund_id: {type: string}
---
kind: Agent
name: support
description: Answers questions about orders, and asks an operator before it refunds one.
examples:
  - Refund 25 dollars on order A-1042
  - Where is order A-1043?
  - I want a refund for A-1044
model: default
prompt: >-
  You help the customers of an online shop. Look an order up before you answer. When the customer asks for a refund,
  call refund_order; if they name no amount, refund what is left. Say that a refund was made only once the tool has
  confirmed it. Keep your answers short.
tools: [lookup_order, refund_order]
max_turns: 8
budget: {run_usd: 0.25}
