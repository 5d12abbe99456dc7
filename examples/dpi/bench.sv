// Feeds the design every sum of the digits network, for random pictures, and compares its results with tosart's.
module bench;
  import golden::*;

  localparam int Pictures = 20;

  logic clock = 0, truncate;
  logic signed [31:0] sum, multiplier;
  logic [5:0] shift;
  logic signed [7:0] zero_point, result;
  rescale dut (.*);

  chandle model;
  int checked = 0;

  task automatic check_layer(string layer);
    string sums = golden_operand(model, layer, 0);
    string multipliers = golden_operand(model, layer, 1);
    string shifts = golden_operand(model, layer, 2);
    int channels = golden_count(model, multipliers);
    zero_point = 8'(golden_get(model, golden_operand(model, layer, 4), 0));
    for (int i = 0; i < golden_count(model, layer); i++) begin
      int expected = golden_get(model, layer, i);
      sum = golden_get(model, sums, i);
      multiplier = golden_get(model, multipliers, i % channels);
      shift = 6'(golden_get(model, shifts, i % channels));
      #1 clock = 1;
      #1 clock = 0;
      if (int'(result) != expected) $fatal(1, "%s[%0d] is %0d, and should be %0d", layer, i, result, expected);
      checked++;
    end
  endtask

  initial begin
    string path;
    if (!$value$plusargs("model=%s", path)) $fatal(1, "give +model=examples/digits/model.tosa");
    truncate = $test$plusargs("truncate") != 0;
    model = golden_open(path);
    repeat (Pictures) begin
      for (int i = 0; i < golden_count(model, "image"); i++) golden_set(model, "image", i, $urandom_range(255) - 128);
      golden_run(model);
      for (int layer = 1; layer <= 3; layer++) check_layer($sformatf("conv%0d", layer));
    end
    golden_close(model);
    $display("all %0d values match", checked);
    $finish;
  end
endmodule
