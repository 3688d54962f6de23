kind: Guardrail
name: shop-front
description: Keeps planted instructions out, and the prompt, keys and card numbers in.
reply: Sorry, I can't help with that. I can answer questions about our policies, and refund an order.
checks:
  - type: injection
  - type: prompt_leak
  - type: secret_leak
  - {type: personal_data, kinds: [card, iban]}
---
kind: Agent
name: after-sales
description: A flow that answers from the shop's policies, with citations, or refunds an order once you confirm.
examples:
  - Can I return an item?
  - What is the goodwill limit?
  - I want a refund for A-1043
model: default
guardrails: [shop-front]
budget: {run_usd: 0.25}
flow:
  start: sort
  nodes:
    sort:
      type: llm
      prompt: The intent is `refund` only if the customer asks for one and names an order. Otherwise it is `question`.
      message: "Sort this message: {{ input.message }}"
      output:
        type: object
        properties:
          intent: {enum: [refund, question]}
          order_id: {type: string}
        required: [intent, order_id]
      next: route
    route:
      type: branch
      cases: [{when: sort.intent == "refund", next: order}]
      else: policy
    policy:
      type: retrieve
      knowledge: [policies]
      query: "{{ input.message }}"
      top_k: 3
      next: answer
    answer:
      type: llm
      prompt: You answer the customers of an online shop, briefly and in their language.
      message: |-
        Passages:
        {% for passage in policy.passages %}[{{ passage.source }}] {{ passage.text }}
        {% endfor %}
        Question: {{ input.message }}
    order:
      type: tool
      tool: lookup_order
      arguments: {order_id: "{{ sort.order_id }}"}
      on_error: unknown
      next: left
    left:
      type: branch
      cases: [{when: order.refundable > 0, next: confirm}]
      else: settled
    confirm:
      type: approval
      approver: requester
      message: "Shall I ask for a refund of ${{ '%.2f' | format(order.refundable) }} on order {{ sort.order_id }}?"
      next: refund
      rejected: kept
    refund:
      type: tool
      tool: refund_order
      arguments: {order_id: "{{ sort.order_id }}", amount: "{{ order.refundable }}"}
      next: refunded
      rejected: kept
    refunded:
      type: end
      output: {message: "We have refunded ${{ '%.2f' | format(sent.refund.amount) }} on order {{ sent.refund.order_id }}."}
    kept:
      type: end
      output: {message: Nothing has been refunded.}
    settled:
      type: end
      output: {message: "Order {{ sort.order_id }} has already been refunded in full."}
    unknown:
      type: end
      output: {message: "I couldn't find an order {{ sort.order_id }} of yours."}
