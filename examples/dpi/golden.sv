// tosart as a golden model. Tensors go by name, and hold integers of up to 32 bits in row-major order.
// A mistake, or a run that the specification leaves unpredictable, ends the simulation with a message.
package golden;
  import "DPI-C" function chandle golden_open(string path);
  import "DPI-C" function void golden_close(chandle model);
  // Computes every tensor from the inputs.
  import "DPI-C" function void golden_run(chandle model);
  import "DPI-C" function int golden_count(chandle model, string tensor);
  import "DPI-C" function void golden_set(chandle model, string tensor, int index, int value);
  import "DPI-C" function int golden_get(chandle model, string tensor, int index);
  // The name of an operand of the operator that computes the tensor.
  import "DPI-C" function string golden_operand(chandle model, string tensor, int index);
endpackage
