# What the keys of a Hugging Face config.json mean, for each model_type. docs/models.md explains the
# sections and the formulas. Defaults are those of each family's class in transformers 5.
#
# In a formula, `i` is the layer's number, `encoder` says whether it is an encoder's, and `task`
# and `task_class` come from `architectures`.

# Every family extends this one, which declares the fields.
transformer:
  defaults: {tie_word_embeddings: false, hidden_act: silu}
  let:
    # Where a config has no layer_types: whether layer i has the window.
    slides: true
    windowed: layer_types[i] != 'full_attention' if layer_types else slides
    known_layer: layer_types[i] == 'full_attention' or layer_types[i] == 'sliding_attention'
                 or layer_types[i] == 'chunked_attention'
    sliding: sliding_window ?? 0 if windowed else 0
    rotated_share: rope_parameters['partial_rotary_factor'] ?? partial_rotary_factor ?? 1
    task_or_usual: task ?? 'language'
  fields:
    # The whole model
    kind: decoder                   # decoder, encoder or encoder_decoder
    layers: num_hidden_layers
    encoder_layers: 0               # of an encoder-decoder
    hidden: hidden_size
    vocabulary: vocab_size
    longest: max_position_embeddings ?? 0
    norm: rms                       # rms or layer
    norm_vectors: 1 if model.norm == 'rms' else 2   # a weight, and a bias
    # before a block, around it, on its output ahead of the residual sum, or after that sum
    norm_place: before
    parallel_norms: 0               # 1 or 2 where attention and the MLP read the same input
    final_norm: model.norm_place != 'after'
    # Its input
    input: tokens                   # tokens, image or audio
    embedding_size: model.hidden    # where it differs, it is projected in and out
    embedding_norm: false
    position_rows: 0                # of a learned table
    token_types: 0
    position_bias: none             # none, alibi or relative
    position_buckets: 0
    image_size: 0
    patch_size: 0
    channels: 0                     # of an image, or the mel bins of audio
    class_tokens: 0
    source_length: 0                # of an encoder that takes one length only
    # Its head: none, language, sequence_classes or token_classes
    head: task_or_usual
    labels: 2 if task_class == 'QuestionAnswering' else len(id2label) or num_labels ?? 2
    tied: tie_word_embeddings
    head_bias: model.head == 'token_classes'
    head_transform: false           # a square projection ahead of the head
    logit_softcap: false
    # Each layer's attention
    heads: num_attention_heads      # 0 for a layer that has none
    kv_heads: num_key_value_heads ?? model.heads
    head_size: head_dim ?? model.hidden / model.heads
    value_size: model.head_size
    rotary_size: model.head_size * rotated_share // 1
    query_rank: 0
    kv_rank: 0                      # of latent attention
    window: 0
    chunked: false                  # the window is a chunk, and does not slide
    # none; shared by the heads; for each_head; over the whole width; or unweighted
    qk_norm: none
    value_norm: false
    value_from_key: false           # there is no projection of V
    selected_keys: 0                # of sparse attention: how many an indexer picks for a query
    index_heads: 0                  # of the layer's own indexer
    index_size: 0
    qkv_bias: false
    key_bias: model.qkv_bias
    output_bias: false
    sinks: false
    softcap: 0
    # Each layer's MLP
    mlp_size: intermediate_size
    gated: true
    activation: hidden_act
    mlp_bias: false
    experts: 0                      # where there are any, they take the MLP's place
    top_k: num_experts_per_tok
    expert_size: moe_intermediate_size ?? intermediate_size
    shared_size: 0                  # of all the shared experts together
    shared_gate: false
    router_bias: false
    branch_norms: false             # the router and both kinds of expert have norms of their own
  refuse:
    add_cross_attention: it attends to another model's output, and that model is not described
    pruned_heads: its layers have pruned heads
    layer_types and not known_layer: only full, sliding and chunked attention are modelled
  note:
    num_nextn_predict_layers or num_mtp_layers or num_mtp_modules: the layers that predict further tokens are left out
  ignore: [
    _*, architectures, auto_map, model_type, transformers*, "*dtype", quantization_config, tpusim,
    "*_token_id", "*_token_ids", "*_token_index", "*dropout*", "*pdrop", "*layerdrop", "*_eps",
    "*epsilon", "*init*", rope_*, "*_theta", "*_base", use_cache, cache_implementation, "*_loss*",
    "*jitter*", output_*, return_dict*, id2label, label2id, num_labels, problem_type, pretraining_tp,
    gradient_checkpointing, "*_multiplier", "*scale*", "*scaling*", "*_scalar", original_max_*,
    max_position_embeddings, is_encoder_decoder, norm_topk_prob, n_group, topk_*, scoring_func, seq_aux,
    ep_size, use_routing_bias, use_mtp, "*mtp*", num_nextn_predict_layers, clip_qkv, swiglu_*, summary_*,
    task_specific_params, tokenizer_class, n_ctx, "*_length", "*_penalty", "*suppress_tokens", num_beam*,
    num_return_sequences, do_sample, early_stopping, temperature, top_k, top_p, typical_p,
    "*ngram_size", forced_*, unsloth*, is_llama_config, tie_word_embeddings]

# Llama and its kin

llama:
  defaults: {vocab_size: 32000, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32,
             num_attention_heads: 32, max_position_embeddings: 2048}
  fields:
    qkv_bias: attention_bias
    output_bias: attention_bias
    mlp_bias: mlp_bias
granite: {extends: llama}
granitemoe:
  extends: llama
  defaults: {num_local_experts: 8, num_experts_per_tok: 2}
  fields: {experts: num_local_experts}
arcee:
  extends: llama
  defaults: {hidden_size: 2560, intermediate_size: 18432, hidden_act: relu2, max_position_embeddings: 4096}
  fields: {gated: false}
nemotron:
  extends: llama
  defaults: {vocab_size: 256000, hidden_size: 6144, intermediate_size: 24576, num_attention_heads: 48,
             hidden_act: relu2, max_position_embeddings: 4096, partial_rotary_factor: 0.5}
  fields: {gated: false, norm: layer}
nemotron-nas:
  extends: llama
  let:
    attends: block_configs[i]['attention']
    feeds: block_configs[i]['ffn']
  fields:
    heads: 0 if attends['no_op'] else num_attention_heads
    kv_heads: model.heads / attends['n_heads_in_group']
    window: attends['window_length'] ?? 0
    mlp_size: 0 if feeds['no_op'] else (2 * feeds['ffn_mult'] * hidden_size // 3 + 255) // 256 * 256
  refuse:
    attends['replace_with_linear'] or feeds['replace_with_linear']: a block is replaced by one matrix
    not block_configs: its block_configs are missing
smollm3:
  extends: llama
  defaults: {vocab_size: 128256, hidden_size: 2048, num_hidden_layers: 36, num_attention_heads: 16,
             num_key_value_heads: 4, max_position_embeddings: 32768, no_rope_layer_interval: 4,
             tie_word_embeddings: true, use_sliding_window: false}
  let:
    rotates: no_rope_layers[i] ?? (i + 1) % no_rope_layer_interval
    slides: use_sliding_window and not rotates
  fields:
    window: sliding
    rotary_size: model.head_size if rotates else 0
seed_oss:
  extends: llama
  defaults: {vocab_size: 155136, intermediate_size: 27648, num_hidden_layers: 64, num_attention_heads: 80,
             num_key_value_heads: 8, head_dim: 128, attention_bias: true, max_position_embeddings: 524288}
  fields: {output_bias: attention_out_bias}
hunyuan_v1_dense:
  extends: llama
  defaults: {vocab_size: 290943}
  fields: {qk_norm: shared}
  ignore: [use_qk_norm, use_rotary_pos_emb, attention_head_dim, org_vocab_size, norm_type]
  refuse: {use_cla: its layers share their keys and values}
ernie4_5:
  defaults: {vocab_size: 103424, hidden_size: 1024, intermediate_size: 3072, num_hidden_layers: 18,
             num_attention_heads: 16, num_key_value_heads: 2, head_dim: 128, tie_word_embeddings: true,
             max_position_embeddings: 131072}
  fields: {qkv_bias: use_bias, output_bias: use_bias, mlp_bias: use_bias}
ernie4_5_moe:
  extends: ernie4_5
  defaults: {hidden_size: 2560, intermediate_size: 12288, num_hidden_layers: 28, num_attention_heads: 20,
             num_key_value_heads: 4, head_dim: null, moe_intermediate_size: 1536, moe_k: 6,
             moe_num_experts: 64, moe_num_shared_experts: 2, moe_layer_start_index: 1,
             moe_layer_end_index: -1, moe_layer_interval: 1}
  let:
    routed: (i + 1) % moe_layer_interval == 0 and i >= moe_layer_start_index
            and (moe_layer_end_index < 0 or i <= moe_layer_end_index)
  fields:
    experts: moe_num_experts if routed else 0
    top_k: moe_k
    shared_size: moe_num_shared_experts * moe_intermediate_size
  ignore: [moe_capacity, moe_gate, moe_norm_min, moe_use_aux_free]
stablelm:
  defaults: {vocab_size: 50304, hidden_size: 2560, intermediate_size: 6912, num_hidden_layers: 32,
             num_attention_heads: 32, num_key_value_heads: 32, max_position_embeddings: 4096,
             partial_rotary_factor: 0.25}
  fields:
    norm: layer
    qkv_bias: use_qkv_bias
    qk_norm: each_head if qk_layernorm else none
    parallel_norms: 1 if use_parallel_residual else 0
internlm2:
  extends: llama
  defaults: {vocab_size: 103168, bias: true}
  fields: {qkv_bias: bias, output_bias: bias}
  ignore: [attn_implementation]

# Mistral

mistral:
  defaults: {vocab_size: 32000, hidden_size: 4096, intermediate_size: 14336, num_hidden_layers: 32,
             num_attention_heads: 32, num_key_value_heads: 8, max_position_embeddings: 131072,
             sliding_window: 4096}
  fields: {window: sliding}
ministral: {extends: mistral}
ministral3:
  extends: mistral
  defaults: {vocab_size: 131072, num_hidden_layers: 34, head_dim: 128, max_position_embeddings: 262144,
             sliding_window: null}
mixtral:
  extends: mistral
  defaults: {sliding_window: null, num_local_experts: 8, num_experts_per_tok: 2}
  aliases: {num_local_experts: num_experts}
  fields: {experts: num_local_experts}
minimax_m2:
  extends: mixtral
  defaults: {vocab_size: 200064, hidden_size: 3072, intermediate_size: 1536, num_hidden_layers: 62,
             num_attention_heads: 48, head_dim: 128, max_position_embeddings: 196608,
             num_local_experts: 256, num_experts_per_tok: 8}
  fields:
    qk_norm: whole
    rotary_size: rotary_dim ?? model.head_size * rotated_share // 1
  refuse: {0 in attn_type_list: it has layers of linear attention}
  ignore: [use_qk_norm, qk_norm_type, mlp_intermediate_size, shared_moe_mode, layernorm_*, partial_rotary_factor]

# Qwen

qwen2:
  defaults: {vocab_size: 151936, hidden_size: 4096, intermediate_size: 22016, num_hidden_layers: 32,
             num_attention_heads: 32, num_key_value_heads: 32, max_position_embeddings: 32768,
             sliding_window: 4096, max_window_layers: 28}
  let: {slides: i >= max_window_layers}
  fields:
    qkv_bias: true
    window: sliding if use_sliding_window else 0
mimo: {extends: qwen2, ignore: [attention_bias]}
qwen2_moe:
  extends: qwen2
  defaults: {hidden_size: 2048, intermediate_size: 5632, num_hidden_layers: 24, num_attention_heads: 16,
             num_key_value_heads: 16, decoder_sparse_step: 1, moe_intermediate_size: 1408,
             shared_expert_intermediate_size: 5632, num_experts_per_tok: 4, num_experts: 60, qkv_bias: true}
  let: {slides: i % 2 == 0 and i < max_window_layers}
  fields:
    qkv_bias: qkv_bias
    experts: &qwen_experts 0 if i in mlp_only_layers or (i + 1) % decoder_sparse_step else num_experts
    shared_size: shared_expert_intermediate_size
    shared_gate: true
qwen3:
  extends: qwen2
  defaults: {head_dim: 128}
  fields: {qkv_bias: attention_bias, output_bias: attention_bias, qk_norm: shared}
  ignore: [use_qk_norm]
qwen3_moe:
  extends: qwen3
  defaults: {hidden_size: 2048, intermediate_size: 6144, num_hidden_layers: 24, num_key_value_heads: 4,
             head_dim: null, decoder_sparse_step: 1, moe_intermediate_size: 768, num_experts_per_tok: 8,
             num_experts: 128}
  aliases: {num_experts: num_local_experts}
  let: {slides: true}
  fields: {experts: *qwen_experts}
qwen2_vl_text:
  extends: qwen2
  defaults: {vocab_size: 152064, hidden_size: 8192, intermediate_size: 29568, num_hidden_layers: 80,
             num_attention_heads: 64, num_key_value_heads: 8, max_window_layers: 80}
  ignore: [vision_config]
qwen2_5_vl_text: {extends: qwen2_vl_text}
qwen3_vl_text: {extends: qwen3, defaults: {max_position_embeddings: 128000}}
qwen3_vl_moe_text:
  extends: qwen3_moe
  defaults: {intermediate_size: 5632, num_attention_heads: 16, num_key_value_heads: 16,
             moe_intermediate_size: 1408, num_experts_per_tok: 4, num_experts: 60,
             max_position_embeddings: 128000}

# DeepSeek and its kin

deepseek_v2:
  defaults: {vocab_size: 102400, hidden_size: 4096, intermediate_size: 11008, num_hidden_layers: 32,
             num_attention_heads: 32, max_position_embeddings: 2048, first_k_dense_replace: 0,
             kv_lora_rank: 512, q_lora_rank: 1536, qk_nope_head_dim: 128, qk_rope_head_dim: 64,
             v_head_dim: 128, n_routed_experts: 64, n_shared_experts: 2, moe_intermediate_size: 1407,
             moe_layer_freq: 1}
  aliases: {n_routed_experts: num_experts}
  let: &deepseek_layers
    routed: mlp_layer_types[i] == 'sparse' if mlp_layer_types
            else i >= first_k_dense_replace and i % moe_layer_freq == 0
  fields:
    qkv_bias: attention_bias
    output_bias: attention_bias
    mlp_bias: mlp_bias
    <<: &deepseek_experts
      experts: n_routed_experts ?? 0 if routed else 0
      shared_size: (n_shared_experts ?? 0) * moe_intermediate_size
    kv_heads: model.heads
    head_size: qk_nope_head_dim + qk_rope_head_dim
    value_size: v_head_dim
    rotary_size: qk_rope_head_dim
    query_rank: q_lora_rank ?? 0
    kv_rank: kv_lora_rank
  ignore: [num_key_value_heads, head_dim, qk_head_dim, partial_rotary_factor]
deepseek_v3:
  extends: deepseek_v2
  defaults: {vocab_size: 129280, hidden_size: 7168, intermediate_size: 18432, num_hidden_layers: 61,
             num_attention_heads: 128, max_position_embeddings: 4096, first_k_dense_replace: 3,
             n_routed_experts: 256, n_shared_experts: 1, num_experts_per_tok: 8, moe_intermediate_size: 2048}
  aliases: {n_routed_experts: num_local_experts}
kimi_k2: {extends: deepseek_v3}
deepseek_v32:
  extends: deepseek_v3
  defaults: {max_position_embeddings: 163840, index_topk: 2048, index_head_dim: 128, index_n_heads: 64}
  let: {known_layer: true, indexes: true}
  fields:
    selected_keys: index_topk
    index_heads: index_n_heads if indexes else 0
    index_size: index_head_dim
glm_moe_dsa:
  extends: deepseek_v32
  defaults: {vocab_size: 154880, hidden_size: 6144, intermediate_size: 12288, num_hidden_layers: 78,
             num_attention_heads: 64, max_position_embeddings: 202752, q_lora_rank: 2048, v_head_dim: 256,
             qk_nope_head_dim: 192, index_n_heads: 32, index_topk_freq: 1, index_skip_topk_offset: 2}
  let:
    indexes: indexer_types[i] == 'full' if indexer_types
             else i < index_skip_topk_offset or (i - index_skip_topk_offset + 1) % index_topk_freq == 0
  refuse: {index_topk_pattern and not indexer_types: give its indexers as indexer_types}
  ignore: [indexer_rope_interleave]
mistral4:
  extends: deepseek_v3
  defaults: {vocab_size: 131072, hidden_size: 4096, intermediate_size: 12288, num_hidden_layers: 36,
             num_attention_heads: 32, max_position_embeddings: 1048576, first_k_dense_replace: 0,
             n_routed_experts: 128, num_experts_per_tok: 4, kv_lora_rank: 256, q_lora_rank: 1024,
             qk_nope_head_dim: 64}
minicpm3:
  extends: deepseek_v2
  defaults: {vocab_size: 73448, hidden_size: 2560, intermediate_size: 6400, num_hidden_layers: 62,
             num_attention_heads: 40, max_position_embeddings: 32768, tie_word_embeddings: true,
             kv_lora_rank: 256, q_lora_rank: 768, qk_nope_head_dim: 64, qk_rope_head_dim: 32, v_head_dim: null}
  fields:
    experts: 0
    value_size: v_head_dim ?? hidden_size / num_attention_heads
deepseek:
  extends: llama
  defaults: {vocab_size: 102400, first_k_dense_replace: 0, moe_layer_freq: 1}
  let: *deepseek_layers
  fields: *deepseek_experts
dots1:
  extends: deepseek
  defaults: {vocab_size: 152064, hidden_size: 4608, intermediate_size: 10944, moe_intermediate_size: 1408,
             num_hidden_layers: 62, num_key_value_heads: 32, sliding_window: 4096, max_window_layers: 62}
  let: {slides: i >= max_window_layers}
  fields: {qk_norm: shared, window: sliding}

# GLM

glm:
  defaults: {vocab_size: 151552, hidden_size: 4096, intermediate_size: 13696, num_hidden_layers: 40,
             num_attention_heads: 32, num_key_value_heads: 2, head_dim: 128, attention_bias: true,
             max_position_embeddings: 131072, partial_rotary_factor: 0.5}
  fields: {qkv_bias: attention_bias}
glm4: {extends: glm, fields: {norm_place: around}}
glm4_moe:
  extends: deepseek
  defaults: {vocab_size: 151552, intermediate_size: 10944, num_hidden_layers: 46, num_attention_heads: 96,
             num_key_value_heads: 8, max_position_embeddings: 131072, partial_rotary_factor: 0.5,
             moe_intermediate_size: 1408, num_experts_per_tok: 8, n_shared_experts: 1,
             n_routed_experts: 128, first_k_dense_replace: 1}
  aliases: {n_routed_experts: num_local_experts}
  fields:
    head_size: head_dim ?? hidden_size // num_attention_heads
    output_bias: false
    qk_norm: shared if use_qk_norm else none
glm4v_moe_text: {extends: glm4_moe, defaults: {vocab_size: 151424, attention_bias: true}}
glm4_moe_lite:
  extends: deepseek_v3
  defaults: {vocab_size: 154880, hidden_size: 2048, intermediate_size: 10240, num_hidden_layers: 47,
             num_attention_heads: 20, max_position_embeddings: 202752, first_k_dense_replace: 1,
             n_routed_experts: 64, num_experts_per_tok: 4, moe_intermediate_size: 1536, q_lora_rank: 768,
             qk_nope_head_dim: 192, v_head_dim: 256}

# Other mixtures of experts

gpt_oss:
  defaults: {vocab_size: 201088, hidden_size: 2880, intermediate_size: 2880, num_hidden_layers: 36,
             num_attention_heads: 64, num_key_value_heads: 8, head_dim: 64, sliding_window: 128,
             max_position_embeddings: 131072, num_local_experts: 128, num_experts_per_tok: 4,
             attention_bias: true}
  aliases: {num_local_experts: num_experts, num_experts_per_tok: experts_per_token}
  let: {slides: i % 2 == 0}
  fields:
    window: sliding
    sinks: true
    qkv_bias: attention_bias
    output_bias: attention_bias
    mlp_bias: true
    router_bias: true
    experts: num_local_experts
llama4_text:
  defaults: {vocab_size: 202048, hidden_size: 5120, intermediate_size: 8192, intermediate_size_mlp: 16384,
             num_hidden_layers: 48, num_attention_heads: 40, num_key_value_heads: 8, head_dim: 128,
             max_position_embeddings: 131072, num_experts_per_tok: 1, num_local_experts: 16,
             interleave_moe_layer_step: 1, use_qk_norm: true, no_rope_layer_interval: 4,
             attention_chunk_size: 8192}
  let:
    slides: no_rope_layers[i] if no_rope_layers else (i + 1) % no_rope_layer_interval
    routed: (i + 1) % interleave_moe_layer_step == 0 if moe_layers == null else i in moe_layers
  fields:
    window: attention_chunk_size ?? 0 if windowed else 0
    chunked: true
    rotary_size: model.head_size if slides else 0
    qk_norm: unweighted if use_qk_norm and slides else none
    qkv_bias: attention_bias
    output_bias: attention_bias
    mlp_size: intermediate_size_mlp
    experts: num_local_experts if routed else 0
    shared_size: intermediate_size
  ignore: [attn_temperature_tuning, for_llm_compressor]
mimo_v2_flash:
  let:
    windowed: hybrid_layer_pattern[i]
  fields:
    heads: swa_num_attention_heads if windowed else num_attention_heads
    kv_heads: swa_num_key_value_heads if windowed else num_key_value_heads
    head_size: swa_head_dim if windowed else head_dim
    value_size: swa_v_head_dim if windowed else v_head_dim
    window: sliding
    sinks: add_swa_attention_sink_bias if windowed else add_full_attention_sink_bias
    qkv_bias: attention_bias
    experts: n_routed_experts if moe_layer_freq[i] else 0
    shared_size: (n_shared_experts ?? 0) * moe_intermediate_size
  ignore: [sliding_window_size, attention_chunk_size]

# Gemma

gemma:
  defaults: {vocab_size: 256000, hidden_size: 3072, intermediate_size: 24576, num_hidden_layers: 28,
             num_attention_heads: 16, num_key_value_heads: 16, head_dim: 256, max_position_embeddings: 8192,
             hidden_act: gelu_pytorch_tanh, tie_word_embeddings: true}
  fields:
    activation: hidden_activation ?? hidden_act
    qkv_bias: attention_bias
    output_bias: attention_bias
  refuse: {use_bidirectional_attention == true: it attends both ways within a window}
gemma2:
  extends: gemma
  defaults: {hidden_size: 2304, intermediate_size: 9216, num_hidden_layers: 26, num_attention_heads: 8,
             num_key_value_heads: 4, sliding_window: 4096, attn_logit_softcapping: 50,
             final_logit_softcapping: 30}
  let: {slides: i % 2 == 0}
  fields:
    norm_place: around
    window: sliding
    softcap: attn_logit_softcapping ?? 0
    logit_softcap: final_logit_softcapping != null
  ignore: [sliding_window_size]
gemma3_text:
  extends: gemma2
  defaults: {vocab_size: 262208, max_position_embeddings: 131072, sliding_window_pattern: 6,
             attn_logit_softcapping: null, final_logit_softcapping: null}
  let: {slides: (i + 1) % sliding_window_pattern}
  fields: {qk_norm: shared}
gemma4_text:
  extends: gemma3_text
  defaults: {vocab_size: 262144, num_hidden_layers: 30, sliding_window: 512, global_head_dim: 512,
             hidden_size_per_layer_input: 256}
  let:
    shares_values: attention_k_eq_v and not windowed
    slides: (i + 1) % 6 and i + 1 < num_hidden_layers
    rotated_share: 1 if windowed else rope_parameters['full_attention']['partial_rotary_factor'] ?? 0.25
  fields:
    head_size: head_dim if windowed else global_head_dim
    kv_heads: num_global_key_value_heads ?? num_key_value_heads if shares_values else num_key_value_heads
    value_from_key: shares_values
    value_norm: true
    experts: num_experts if enable_moe_block else 0
    top_k: top_k_experts
    shared_size: intermediate_size
    branch_norms: true
  refuse:
    hidden_size_per_layer_input: each layer has an embedding of its own
    num_kv_shared_layers: its layers share their keys and values
    per_layer_config: it changes the sizes of single layers
    use_bidirectional_attention == 'all': it attends both ways within a window
  ignore: [vocab_size_per_layer_input]

# Phi

phi:
  defaults: {vocab_size: 51200, hidden_size: 2048, intermediate_size: 8192, num_hidden_layers: 24,
             num_attention_heads: 32, max_position_embeddings: 2048, hidden_act: gelu_new,
             partial_rotary_factor: 0.5}
  fields:
    <<: &biased {norm: layer, gated: false, qkv_bias: true, output_bias: true, mlp_bias: true}
    parallel_norms: 1
    head_bias: model.head != 'sequence_classes'
  refuse: {qk_layernorm: its norms of Q and K have biases}
phi3:
  defaults: {vocab_size: 32064, hidden_size: 3072, intermediate_size: 8192, num_hidden_layers: 32,
             num_attention_heads: 32, max_position_embeddings: 4096}
  fields: {window: sliding}
  ignore: [full_attn_mod, interpolate_factor]
phimoe:
  extends: mixtral
  defaults: {vocab_size: 32064, intermediate_size: 6400, num_local_experts: 16}
  fields: {norm: layer, qkv_bias: attention_bias, output_bias: attention_bias, head_bias: lm_head_bias}

# OLMo, EXAONE and Command

olmo:
  extends: llama
  defaults: {vocab_size: 50304}
  fields: {norm: layer, norm_vectors: 0}
olmo2:
  extends: llama
  defaults: {vocab_size: 50304}
  fields: {norm_place: output, qk_norm: whole}
olmo3:
  extends: olmo2
  defaults: {sliding_window: 4096}
  let: {slides: (i + 1) % 4}
  fields: {window: sliding}
olmoe:
  extends: llama
  defaults: {vocab_size: 50304, hidden_size: 2048, intermediate_size: 2048, num_hidden_layers: 16,
             num_attention_heads: 16, max_position_embeddings: 4096, num_experts: 64, num_experts_per_tok: 8}
  aliases: {num_experts: num_local_experts}
  fields: {qk_norm: whole, experts: num_experts}
exaone4:
  defaults: {vocab_size: 102400, hidden_size: 4096, intermediate_size: 16384, num_hidden_layers: 32,
             num_attention_heads: 32, num_key_value_heads: 32, max_position_embeddings: 2048,
             sliding_window: 4096, sliding_window_pattern: 4}
  let: {slides: sliding_window and (i + 1) % sliding_window_pattern}
  fields:
    norm_place: output
    qk_norm: shared
    window: sliding
    rotary_size: model.head_size if model.window or not sliding_window else 0
cohere:
  defaults: {vocab_size: 256000, hidden_size: 8192, intermediate_size: 22528, num_hidden_layers: 40,
             num_attention_heads: 64, max_position_embeddings: 8192, tie_word_embeddings: true}
  fields:
    norm: layer
    norm_vectors: 1
    parallel_norms: 1
    qkv_bias: attention_bias
    output_bias: attention_bias
    qk_norm: each_head if use_qk_norm else none
cohere2:
  extends: cohere
  defaults: {sliding_window: 4096, sliding_window_pattern: 4}
  let: {slides: (i + 1) % sliding_window_pattern}
  fields:
    window: sliding
    rotary_size: model.head_size if windowed else 0
  ignore: [layer_switch, order_of_interleaved_layers, position_embedding_type, rotary_pct, use_gated_activation,
           use_embedding_sharing, use_parallel_*]

# Decoders with LayerNorm and a plain MLP

gpt2:
  defaults: {vocab_size: 50257, n_positions: 1024, n_embd: 768, n_layer: 12, n_head: 12,
             activation_function: gelu_new, tie_word_embeddings: true}
  aliases: {n_embd: hidden_size, n_positions: max_position_embeddings, n_head: num_attention_heads,
            n_layer: num_hidden_layers}
  fields:
    <<: *biased
    layers: n_layer
    hidden: n_embd
    heads: n_head
    longest: n_positions
    position_rows: n_positions
    rotary_size: 0
    mlp_size: n_inner ?? 4 * n_embd
    activation: activation_function
  ignore: [reorder_and_upcast_attn, "*_in_fp32"]
gpt_bigcode:
  extends: gpt2
  defaults: {activation_function: gelu_pytorch_tanh, multi_query: true}
  fields: {kv_heads: 1 if multi_query else n_head}
  ignore: [num_key_value_heads]
gptj:
  extends: gpt2
  defaults: {vocab_size: 50400, n_positions: 2048, n_embd: 4096, n_layer: 28, n_head: 16, rotary_dim: 64,
             tie_word_embeddings: false}
  fields:
    position_rows: 0
    rotary_size: rotary_dim ?? model.head_size
    parallel_norms: 1
    qkv_bias: false
    output_bias: false
    head_bias: model.head != 'sequence_classes'
  ignore: [rotary]
gpt_neox:
  defaults: {vocab_size: 50432, hidden_size: 6144, num_hidden_layers: 44, num_attention_heads: 64,
             intermediate_size: 24576, hidden_act: gelu, max_position_embeddings: 2048,
             use_parallel_residual: true, attention_bias: true, rotary_pct: 0.25}
  let:
    rotated_share: rope_parameters['partial_rotary_factor'] ?? partial_rotary_factor ?? rotary_pct
  fields:
    <<: *biased
    qkv_bias: attention_bias
    output_bias: attention_bias
    parallel_norms: 2 if use_parallel_residual else 0
starcoder2:
  defaults: {vocab_size: 49152, hidden_size: 3072, intermediate_size: 12288, num_hidden_layers: 30,
             num_attention_heads: 24, num_key_value_heads: 2, hidden_act: gelu_pytorch_tanh,
             max_position_embeddings: 4096, use_bias: true, tie_word_embeddings: true}
  fields: {norm: layer, gated: false, qkv_bias: use_bias, output_bias: use_bias, mlp_bias: use_bias,
           window: sliding}
  ignore: [mlp_type, norm_type]
opt:
  defaults: {vocab_size: 50272, hidden_size: 768, num_hidden_layers: 12, ffn_dim: 3072,
             num_attention_heads: 12, max_position_embeddings: 2048, do_layer_norm_before: true,
             activation_function: relu, enable_bias: true, layer_norm_elementwise_affine: true,
             tie_word_embeddings: true}
  fields:
    norm: layer
    norm_vectors: 2 if layer_norm_elementwise_affine else 0
    norm_place: before if do_layer_norm_before else after
    final_norm: do_layer_norm_before and not _remove_final_layer_norm
    embedding_size: word_embed_proj_dim ?? hidden_size
    position_rows: max_position_embeddings + 2
    rotary_size: 0
    qkv_bias: enable_bias
    output_bias: enable_bias
    mlp_bias: enable_bias
    gated: false
    mlp_size: ffn_dim
    activation: activation_function
  ignore: [prefix]
falcon:
  defaults: {vocab_size: 65024, hidden_size: 4544, num_hidden_layers: 32, num_attention_heads: 71,
             multi_query: true, parallel_attn: true, max_position_embeddings: 2048, activation: gelu,
             tie_word_embeddings: true}
  aliases: {hidden_size: n_embed}
  let: {has_alibi: alibi}
  fields:
    norm: layer
    parallel_norms: (num_ln_in_parallel_attn ?? (2 if new_decoder_architecture else 1)) if parallel_attn else 0
    kv_heads: num_kv_heads ?? model.heads if new_decoder_architecture or not multi_query else 1
    rotary_size: 0 if alibi else model.head_size
    position_bias: alibi if has_alibi else none
    qkv_bias: bias
    output_bias: bias
    mlp_bias: bias
    gated: false
    mlp_size: ffn_hidden_size ?? 4 * hidden_size
    activation: activation
  ignore: [num_kv_heads, apply_residual_connection_post_layernorm]
bloom:
  defaults: {vocab_size: 250880, hidden_size: 64, n_layer: 2, n_head: 8, tie_word_embeddings: true}
  aliases: {hidden_size: n_embed, n_layer: num_hidden_layers, n_head: num_attention_heads}
  fields:
    <<: *biased
    layers: n_layer
    heads: n_head
    embedding_norm: true
    rotary_size: 0
    position_bias: alibi
    mlp_size: 4 * hidden_size
    activation: "'gelu_new'"
  ignore: ["*_fusion", "*_in_fp32", offset_alibi, skip_bias_add*, slow_but_exact,
           apply_residual_connection_post_layernorm]
mpt:
  defaults: {d_model: 2048, n_heads: 16, n_layers: 24, expansion_ratio: 4, max_seq_len: 2048,
             vocab_size: 50368, tie_word_embeddings: true}
  aliases: {d_model: hidden_size, n_heads: num_attention_heads, n_layers: num_hidden_layers}
  fields:
    layers: n_layers
    hidden: d_model
    heads: n_heads
    longest: max_seq_len
    norm: layer
    norm_vectors: 1
    rotary_size: 0
    position_bias: alibi
    gated: false
    mlp_size: expansion_ratio * d_model
    activation: "'gelu'"
  refuse:
    no_bias == false or attn_config['qk_ln'] or attn_config['alibi'] == false: transformers has no such MPT
  ignore: [learned_pos_emb, norm_type, embedding_fraction, tokenizer_name]

# Encoders

bert:
  defaults: {vocab_size: 30522, hidden_size: 768, num_hidden_layers: 12, num_attention_heads: 12,
             intermediate_size: 3072, hidden_act: gelu, max_position_embeddings: 512, type_vocab_size: 2,
             tie_word_embeddings: true}
  let:
    task_or_usual: task ?? 'none'
  fields:
    <<: *biased
    kind: encoder
    norm_place: after
    embedding_norm: true
    position_rows: max_position_embeddings
    token_types: type_vocab_size
    rotary_size: 0
    head_bias: true
    head_transform: task and task != 'token_classes'
  refuse:
    is_decoder: it is modelled as an encoder only
    (position_embedding_type ?? 'absolute') != 'absolute': only absolute positions are modelled
  ignore: [directionality, pooler_*]
roberta: {extends: bert, defaults: {vocab_size: 50265}}
xlm-roberta: {extends: bert}
camembert: {extends: bert}
distilbert:
  extends: bert
  defaults: {n_layers: 6, n_heads: 12, dim: 768, hidden_dim: 3072, activation: gelu}
  aliases: {dim: hidden_size, n_heads: num_attention_heads, n_layers: num_hidden_layers}
  fields:
    layers: n_layers
    hidden: dim
    heads: n_heads
    mlp_size: hidden_dim
    activation: activation
    token_types: 0
    head_transform: task == 'language' or task == 'sequence_classes'
  ignore: [sinusoidal_pos_embds, tie_weights_]
vit:
  defaults: {hidden_size: 768, num_hidden_layers: 12, num_attention_heads: 12, intermediate_size: 3072,
             hidden_act: gelu, image_size: 224, patch_size: 16, num_channels: 3, qkv_bias: true}
  let:
    task_or_usual: task ?? 'none'
  fields:
    <<: *biased
    kind: encoder
    input: image
    vocabulary: 0
    image_size: image_size
    patch_size: patch_size
    channels: num_channels
    class_tokens: 1
    position_rows: (image_size // patch_size) * (image_size // patch_size) + model.class_tokens
    rotary_size: 0
    qkv_bias: qkv_bias
    head_bias: true
    head_transform: task == 'none'
  ignore: [encoder_stride, pooler_*]
deit: {extends: vit, fields: {class_tokens: 2}}

# Encoder-decoders

t5:
  defaults: {vocab_size: 32128, d_model: 512, d_kv: 64, d_ff: 2048, num_layers: 6, num_heads: 8,
             relative_attention_num_buckets: 32, feed_forward_proj: relu, tie_word_embeddings: true}
  aliases: {d_model: hidden_size, num_heads: num_attention_heads, num_layers: num_hidden_layers, d_kv: head_dim}
  fields:
    kind: encoder if task_class == 'EncoderModel' else encoder_decoder
    layers: num_layers if model.kind == 'encoder' else num_decoder_layers ?? num_layers
    encoder_layers: num_layers
    hidden: d_model
    heads: num_heads
    head_size: d_kv
    rotary_size: 0
    position_bias: relative
    position_buckets: relative_attention_num_buckets
    mlp_size: d_ff
    gated: feed_forward_proj == 'gated-gelu' or feed_forward_proj == 'gated-silu' or feed_forward_proj == 'gated-relu'
    activation: feed_forward_proj
  ignore: [n_positions, relative_attention_max_distance, dense_act_fn, is_gated_act, num_decoder_layers]
mt5:
  extends: t5
  defaults: {vocab_size: 250112, d_ff: 1024, num_layers: 8, num_heads: 6, feed_forward_proj: gated-gelu}
bart:
  defaults: {vocab_size: 50265, max_position_embeddings: 1024, d_model: 1024, encoder_layers: 12,
             decoder_layers: 12, encoder_ffn_dim: 4096, decoder_ffn_dim: 4096, encoder_attention_heads: 16,
             decoder_attention_heads: 16, activation_function: gelu, tie_word_embeddings: true}
  aliases: {d_model: hidden_size}
  fields:
    <<: *biased
    kind: encoder_decoder
    layers: decoder_layers
    encoder_layers: encoder_layers
    hidden: d_model
    norm_place: after
    embedding_norm: true
    position_rows: max_position_embeddings + 2
    heads: encoder_attention_heads if encoder else decoder_attention_heads
    rotary_size: 0
    mlp_size: encoder_ffn_dim if encoder else decoder_ffn_dim
    activation: activation_function
  refuse: {task_class == 'CausalLM': its decoder alone is not modelled}
  ignore: [num_hidden_layers, normalize_embedding, prefix, force_bos_token_to_be_generated]
whisper:
  extends: bart
  defaults: {vocab_size: 51865, num_mel_bins: 80, d_model: 384, encoder_layers: 4, decoder_layers: 4,
             encoder_ffn_dim: 1536, decoder_ffn_dim: 1536, encoder_attention_heads: 6,
             decoder_attention_heads: 6, max_source_positions: 1500, max_target_positions: 448}
  fields:
    input: audio
    channels: num_mel_bins
    source_length: max_source_positions
    longest: max_target_positions
    position_rows: max_target_positions
    norm_place: before
    embedding_norm: false
    key_bias: false
  ignore: [mask_*, median_filter_width, classifier_proj_size, apply_spec_augment]

# Families that have a layer with no kernel here

mamba: &recurrent
  refuse: {true: "it has state-space or linear-attention layers, which tpusim has no kernel for"}
mamba2: *recurrent
falcon_mamba: *recurrent
falcon_h1: *recurrent
jamba: *recurrent
granitemoehybrid: *recurrent
nemotron_h: *recurrent
qwen3_next: *recurrent
qwen3_5_text: *recurrent
qwen3_5_moe_text: *recurrent
kimi_linear: *recurrent
minimax: *recurrent

# Models of text and images, of which the text model is read. One that is not here is read too, if
# its text_config names a family.

llava: {text: llama}
llava_next: {text: llama}
llava_onevision: {text: qwen2}
llama4: {text: llama4_text}
gemma3: {text: gemma3_text}
gemma4: {text: gemma4_text}
paligemma: {text: gemma}
mistral3: {text: mistral}
qwen2_vl: {text: qwen2_vl_text}
qwen2_5_vl: {text: qwen2_5_vl_text}
qwen3_vl: {text: qwen3_vl_text}
qwen3_vl_moe: {text: qwen3_vl_moe_text}
glm4v_moe: {text: glm4v_moe_text}
kimi_k25: {text: deepseek_v3}
